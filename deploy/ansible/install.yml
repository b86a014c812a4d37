# Installs the package named by `item`.
- name: Copy {{ item }}
  ansible.builtin.copy:
    src: "{{ query('fileglob', directory + '/' + item + '_*.deb') | last }}"
    dest: /var/cache/{{ item }}.deb
    mode: "0644"
  vars:
    directory: "{{ pfleet_packages | default(playbook_dir + '/../../build-deb') }}"

- name: Install {{ item }}
  ansible.builtin.apt:
    deb: /var/cache/{{ item }}.deb
