#!/bin/sh
# It knows nothing of check mode.
touch blunt-ran
echo '{"changed": true}'
