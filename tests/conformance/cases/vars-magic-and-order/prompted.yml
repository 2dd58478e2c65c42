from_file: c
