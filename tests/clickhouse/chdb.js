// Puts the HTTP interface of ClickHouse, as far as pfleet uses it, in front of the engine that the
// package chdb embeds.
//
//   node chdb.js DIRECTORY PORT    DIRECTORY holds the package, and gets the data
//
// The engine cannot listen, so its cluster "pfleet" is one shard: itself. So that pfleet uses
// Distributed tables, the next port poses as a second server, which has no rows to roll up.
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { buffer } from 'node:stream/consumers';

const [directory, port] = [process.argv[2], Number(process.argv[3])];

writeFileSync(
    `${directory}/config.xml`,
    `<clickhouse><tcp_port>${port + 2}</tcp_port><remote_servers><pfleet><shard>
       <replica><host>127.0.0.1</host><port>${port + 2}</port></replica>
     </shard></pfleet></remote_servers></clickhouse>`,
);
const { Session } = createRequire(`${directory}/`)('chdb');
const session = new Session(`${directory}/data`, {
    connectionArgs: [`--config-file=${directory}/config.xml`],
});

/** @param {URLSearchParams} parameters @param {Buffer} body @returns {Promise<Uint8Array>} */
async function execute(parameters, body) {
    const { database, session_id: id, query, ...settings } = Object.fromEntries(parameters);
    let sql = body
        .toString()
        .replaceAll(' snapshot_', ` snapshot_${id?.slice(0, 8)}_`)
        .replace('count() FROM system.clusters', '2 * $&');

    delete settings.query_id;
    delete settings.wait_end_of_query;
    session.query(`USE \`${database ?? 'default'}\``);
    session.query(`SET ${Object.entries(settings).map(([name, value]) => `${name} = '${value}'`)}`);
    if (query !== undefined) {
        // An insert from a file is never asynchronous, but a real server's would be.
        if (settings.async_insert !== '0') {
            throw new Error('the insert does not turn async_insert off');
        }
        writeFileSync(`${directory}/rows`, body);
        sql = query.replace(' FORMAT ', ` FROM INFILE '${directory}/rows' FORMAT `);
    }
    const format = sql.endsWith(' FORMAT RowBinary') ? 'RowBinary' : 'TSV';
    return (await session.queryAsync(sql, { format })).bytes();
}

let turn = Promise.resolve();

for (const isSecond of [false, true]) {
    createServer(async (request, response) => {
        const parameters = new URL(request.url, 'http://127.0.0.1').searchParams;
        const body = await buffer(request);
        const isOwnWork = body.subarray(0, 20).toString() === 'INSERT INTO samples ';

        turn = turn
            .then(() => (isSecond && isOwnWork ? '' : execute(parameters, body)))
            .then(
                (answer) => response.end(answer),
                (error) => {
                    console.error(error.message, body.subarray(0, 4000).toString());
                    response.writeHead(500).end(error.message);
                },
            );
    }).listen(port + Number(isSecond), '127.0.0.1');
}
