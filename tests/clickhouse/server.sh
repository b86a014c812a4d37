#!/usr/bin/env bash
# Becomes one server of a ClickHouse cluster on loopback, with its data in DIR/NUMBER.
#
#   tests/clickhouse/server.sh DIR NUMBER PORT [LAYOUT]
#
# Server N, from 0, speaks HTTP at PORT + 3N, and HTTPS on the next port if there are DIR/tls.crt
# and DIR/tls.key. LAYOUT is that of the cluster "pfleet": "0 1", the default, is two shards, and
# "0,1" is one with two replicas. The user "pfleet" has the password "s3cret word".
set -euo pipefail
directory=$(realpath -m "$1") number=$2 port=$3 layout=${4:-0 1}
home=$directory/$number
mkdir -p "$home"

shards() {
    local shard replica

    for shard in $layout; do
        echo "<shard><internal_replication>${INTERNAL_REPLICATION:-false}</internal_replication>"
        for replica in ${shard//,/ }; do
            echo "<replica><host>127.0.0.1</host><port>$((port + 3 * replica + 2))</port></replica>"
        done
        echo '</shard>'
    done
}

https() {
    [[ -e $directory/tls.crt ]] || return 0
    echo "<https_port>$((port + 3 * number + 1))</https_port>
          <openSSL><server>
            <certificateFile>$directory/tls.crt</certificateFile>
            <privateKeyFile>$directory/tls.key</privateKeyFile>
            <verificationMode>none</verificationMode>
          </server></openSSL>"
}

user() {
    echo "<$1><password>$2</password><networks><ip>127.0.0.1</ip></networks>
          <profile>default</profile><quota>default</quota></$1>"
}

cat >"$home/config.xml" <<END
<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>$((port + 3 * number))</http_port>
  <tcp_port>$((port + 3 * number + 2))</tcp_port>
  $(https)
  <path>$home/</path>
  <mark_cache_size>268435456</mark_cache_size>
  <remote_servers><pfleet>$(shards)</pfleet></remote_servers>
  <compression><case><method>${COMPRESSION:-lz4}</method></case></compression>
  <profiles><default/></profiles>
  <quotas><default/></quotas>
  <users>$(user default '') $(user pfleet 's3cret word')</users>
</yandex>
END
exec "$(dirname "$0")/../../build-clickhouse/usr/sbin/clickhouse-server" --config-file="$home/config.xml"
