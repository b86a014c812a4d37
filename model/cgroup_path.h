// What a cgroup's path tells of the processes in it. Both give "" when it tells nothing.
#pragma once

// The full id of the innermost Docker, containerd, CRI-O or podman container.
char *cgroup_path_container(const char *path);

// The innermost systemd service or scope.
char *cgroup_path_unit(const char *path);
