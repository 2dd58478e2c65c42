look: rpm -qa | sort; ls /tmp/downloads
# A real dnf and rpm, with a repository of their own.
prepare: |
  mkdir -p /srv/rpm /etc/yum.repos.d /etc/dnf/vars; cd /tmp
  printf '[main]\nbest=True\nplugins=0\n' > /etc/dnf/dnf.conf; echo 9 > /etc/dnf/vars/releasever
  cat > all.spec <<'END'
  Name: rw-app
  Version: %{v}
  Release: 1
  Summary: none
  License: none
  BuildArch: noarch
  Requires: rw-lib
  Provides: rw-virtual
  %description
  %files
  %package -n rw-lib
  Summary: none
  %description -n rw-lib
  %files -n rw-lib
  %package -n rw-tool-with-a-name-so-long-that-it-fills-most-of-a-line-of-the-table
  Epoch: 2
  Summary: none
  %description -n rw-tool-with-a-name-so-long-that-it-fills-most-of-a-line-of-the-table
  %files -n rw-tool-with-a-name-so-long-that-it-fills-most-of-a-line-of-the-table
  END
  for version in 1.0 2.0; do rpmbuild --quiet -bb -D "v $version" -D '_rpmdir /srv/rpm' all.spec; done
  echo '<comps><group><id>rw</id><name>Rw Tools</name><packagelist><packagereq type="mandatory">rw-lib</packagereq></packagelist></group></comps>' > comps.xml
  createrepo_c -q -g /tmp/comps.xml /srv/rpm
  printf '[rw]\nname=rw\nbaseurl=file:///srv/rpm\ngpgcheck=0\n' > /etc/yum.repos.d/rw.repo
not_compared: [results]
steps:
  - run: {dnf: {name: rw-app-1.0, use_backend: dnf4}}
  - run: {dnf: {name: [rw-app, rw-virtual], use_backend: dnf4}}
  - run: {dnf: {name: [rw-lib, nosuch], use_backend: dnf4}}
  - run: {dnf: {name: "rw-app, rw-tool*", state: latest, use_backend: dnf4}}
  - run: {package: {name: rw-app-1.0, use: dnf}}
  - run: {package_facts: {manager: rpm}}
  - run: {dnf: {name: [rw-lib, nosuch], state: absent, use_backend: dnf4}}
