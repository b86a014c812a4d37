// The selection against a base: `pfleet diff`, or a differential flame graph.
import { choiceField, textField } from './controls.js';
import { div, element, span } from './dom.js';
import { formatAmount, formatChange } from './format.js';
import { comparedFunctionGlob } from './glob.js';
import { baseSpan, chosenEvent, pick, selectors, writeSpan } from './selection.js';
import { summarize } from './summary.js';
import { keyColumns, meter, noteOfMore, table } from './table.js';
import { drawFlame } from './view-flame.js';
import { rowControls, rowFlags } from './view-functions.js';

/** @import { Column } from './table.js' */
/** @import { View } from './views.js' */

/** @param {DiffRow} row */
function verdict(row) {
    const change = formatChange(row.base, row.new);
    return row.significant
        ? span(`pill ${row.new > row.base ? 'bad' : 'less'}`, change)
        : span('faint', change);
}

/**
 * @param {DiffTable} profile
 * @returns {Column<DiffRow>[]}
 */
function columnsOf({ rows, unit }) {
    const delta = (/** @type {DiffRow} */ row) => row.new - row.base;
    const most = Math.max(...rows.map((row) => Math.abs(delta(row))));
    const amount = (/** @type {number} */ value) => formatAmount(value, unit).replace(' cores', '');
    const showDelta = (/** @type {DiffRow} */ row) => {
        const [sign, colour] = delta(row) < 0 ? ['−', 'less'] : ['+', 'bad'];
        const size = Math.abs(delta(row));
        return meter(sign + amount(size), size / most, row.significant ? colour : 'noise');
    };

    return [
        { title: 'Difference', kind: 'number', value: delta, show: showDelta },
        {
            title: 'Base',
            kind: 'number',
            value: (row) => row.base,
            show: (row) => amount(row.base),
        },
        { title: 'New', kind: 'number', value: (row) => row.new, show: (row) => amount(row.new) },
        {
            title: 'Change',
            kind: 'number',
            value: (row) => row.ratio ?? Number.MAX_VALUE,
            show: verdict,
        },
    ];
}

/**
 * @param {DiffAnswer} answer
 * @param {URLSearchParams} state
 */
function drawTable(answer, state) {
    const profile = chosenEvent(answer.events, state);
    const { event, unit, total, rows } = profile;
    const amounts = `${formatAmount(total.base, unit)} → ${formatAmount(total.new, unit)}`;
    const keys = keyColumns(rowFlags(state).sort, { functionGlob: comparedFunctionGlob });
    const isPerHost = answer.basis === 'rate' || profile.base_hosts > 1 || profile.new_hosts > 1;

    return [
        summarize(answer.base, undefined, 'Base'),
        summarize(answer, undefined, 'New'),
        div(
            'toolbar total',
            element('strong', {}, `${event}: ${amounts} ${isPerHost ? 'per host' : 'in total'}`),
            verdict(total),
            span('faint', 'Changes in colour are beyond the noise.'),
        ),
        table([...columnsOf(profile), ...keys], rows),
        noteOfMore(rows),
    ];
}

/** @type {View} */
export const compareView = {
    title: 'Compare',
    controls: [
        textField('Base host', 'base-host', 'the same', { listId: 'host-list' }),
        textField('Base label', 'base-label', 'the same', { listId: 'label-list' }),
        choiceField('As', 'as', { '': 'table', flame: 'flame graph' }, { zoom: null }),
        ...rowControls().map((control) => Object.assign(control, { className: 'field of-table' })),
    ],
    prompt:
        'Drag across the timeline to compare a range with the one before it. ' +
        'Hold Shift to drag out another base, or name a base host or label.',
    request(state) {
        const base = {
            ...pick(state, 'base-host', 'base-label'),
            ...writeSpan(baseSpan(state), 'base-'),
        };
        const flags = { ...selectors(state), ...base };

        if (!Object.values(base).some(Boolean)) {
            return null;
        }
        return state.has('as')
            ? { verb: 'flame', flags }
            : { verb: 'diff', flags: { ...flags, ...rowFlags(state) } };
    },
    draw: (answer, state) =>
        state.has('as') ? drawFlame(answer, state) : { parts: drawTable(answer, state) },
};
