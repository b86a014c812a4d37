// The heaviest functions, or whatever else the rows are of.
import { choiceField } from './controls.js';
import { formatCount, formatPercent } from './format.js';
import { keyChoices } from './keys.js';
import { scopeOfKind, selectors, tablesOfEvent } from './selection.js';
import { summarize, summarizeProfile } from './summary.js';
import { keyColumns, meter, noteOfMore, ROWS_MAX, table } from './table.js';

/** @import { Column } from './table.js' */
/** @import { View } from './views.js' */

// A line alone would not say which function it is in.
const KEYS = Object.fromEntries(
    Object.entries(keyChoices(['host', 'process', 'code'], 'sym')).map(([keys, title]) => [
        keys === 'srcline' ? 'srcline,dso,sym' : keys,
        title,
    ]),
);

export function rowControls() {
    return [
        choiceField('Rows', 'sort', KEYS),
        choiceField('Count', 'children', { '': 'self', yes: 'with callees' }),
    ];
}

/** @param {URLSearchParams} state */
export function rowFlags(state) {
    return {
        sort: state.get('sort') ?? 'dso,sym',
        children: state.has('children'),
        top: String(ROWS_MAX),
    };
}

/**
 * @param {ReportProfile} profile
 * @param {URLSearchParams} state
 * @returns {Column<ReportRow>[]}
 */
function columnsOf(profile, state) {
    const { rows, cores } = profile;
    const { sort, children } = rowFlags(state);
    const rank = (/** @type {ReportRow} */ row) => row.children_percent ?? row.percent;
    /** @type {(Column<ReportRow> | false)[]} */
    const columns = [
        {
            title: children ? 'With callees' : 'Overhead',
            kind: 'number',
            value: rank,
            show: (row) => meter(formatPercent(rank(row)), rank(row) / rank(rows[0])),
        },
        children && {
            title: 'Self',
            kind: 'number',
            value: (row) => row.percent,
            show: (row) => formatPercent(row.percent),
        },
        Boolean(cores) && {
            title: 'Cores',
            kind: 'number',
            value: (row) => row.cores,
            show: (row) => Number(row.cores).toFixed(3),
        },
        {
            title: children ? 'Own samples' : 'Samples',
            kind: 'number',
            value: (row) => row.samples,
            show: (row) => formatCount(row.samples),
        },
    ];
    return [
        ...columns.filter((column) => column !== false),
        ...keyColumns(sort, { scope: scopeOfKind(profile) }),
    ];
}

/** @type {View} */
export const functionsView = {
    title: 'Functions',
    controls: rowControls(),
    request: (state) => ({ verb: 'report', flags: { ...selectors(state), ...rowFlags(state) } }),
    draw(/** @type {ReportResult} */ result, state) {
        const profiles = tablesOfEvent(result.events, state);
        const isAlone = profiles.length === 1;
        const parts = profiles.flatMap((profile) => [
            !isAlone && summarizeProfile(profile),
            table(columnsOf(profile, state), profile.rows),
            noteOfMore(profile.rows),
        ]);
        return { parts: [summarize(result, isAlone ? profiles[0] : undefined), ...parts] };
    },
};
