// The hosts that are unlike their peers, and why.
import { div, element, span } from './dom.js';
import { formatAmount, formatDetectable, formatNames, formatPercent } from './format.js';
import { exactGlob } from './glob.js';
import { message } from './panel.js';
import { selectors, tablesOfEvent } from './selection.js';
import { summarize } from './summary.js';
import { keyColumns, link, meter, table } from './table.js';

/** @import { Column } from './table.js' */
/** @import { View } from './views.js' */

/** @type {Column<OutlierRow>[]} */
const COLUMNS = [
    {
        title: 'This host',
        kind: 'number',
        value: (row) => row.percent,
        show: (row) => meter(formatPercent(row.percent), row.percent / 100),
    },
    {
        title: 'Peers',
        kind: 'number',
        value: (row) => row.peer_percent,
        show: (row) => formatPercent(row.peer_percent),
    },
];

/** @param {Outlier} outlier */
function drawOutlier({ host, score, group, cores, peer_cores: peerCores, differences, rows }) {
    const ofHost = { host: exactGlob(host) };
    const load =
        cores !== null &&
        `${formatAmount(cores, 'cores')}, against ${formatAmount(peerCores ?? 0, 'cores')}`;
    const notes = differences.map(({ key, exe, value, peer_value: usual }) =>
        div(
            'notice',
            `Its ${key}${exe ? ` of ${exe}` : ''} is ${value ?? 'unknown'}; its peers have ${usual}`,
        ),
    );

    return div(
        'tile',
        div(
            'toolbar',
            element('h2', {}, link(host, { view: null, zoom: null, ...ofHost })),
            span('pill bad', `score ${score.toFixed(1)}`),
            span('faint', [load, `among ${group}`].filter(Boolean).join(' ')),
        ),
        ...notes,
        rows.length > 0 && table([...COLUMNS, ...keyColumns('dso,sym', { scope: ofHost })], rows),
    );
}

/** @param {PeerGroup} group */
function describeSensitivity(group) {
    return div(
        'faint',
        `Among ${group.group}, the data could have shown ` +
            `${formatDetectable(group.detectable_load_ratio)} in a host's load, and ` +
            `${formatDetectable(group.detectable_row_ratio)} in a function of 5%.`,
    );
}

/** @type {View} */
export const outliersView = {
    title: 'Outliers',
    controls: [],
    request: (state) => ({ verb: 'outliers', flags: selectors(state) }),
    draw(/** @type {OutliersResult} */ result, state) {
        tablesOfEvent([result], state);
        const judged = result.groups.filter((group) => group.judged);
        const names = judged.map(({ group, size }) => `${group} (${size})`);
        const peers = `Groups of peers: ${formatNames(names)}`;
        const nothing = judged.length
            ? message('No host stands out', peers)
            : message('No host can be judged', 'No group of peers is large enough.');
        const tiles = result.outliers.map(drawOutlier);

        return {
            parts: [
                summarize(result),
                ...(tiles.length ? [div('faint', peers), div('tiles', ...tiles)] : [nothing]),
                ...judged.map(describeSensitivity),
            ],
        };
    },
};
