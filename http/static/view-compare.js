// The selection against a base: `pfleet diff`, or a differential flame graph.
import { choiceField, textField } from './controls.js';
import { div, element, span } from './dom.js';
import { formatAmount, formatChange, formatDetectable } from './format.js';
import { comparedFunctionGlob } from './glob.js';
import { baseSpan, pick, scopeOfKind, selectors, tablesOfEvent, writeSpan } from './selection.js';
import { summarize } from './summary.js';
import { keyColumns, meter, noteOfMore, table } from './table.js';
import { drawFlame } from './view-flame.js';
import { rowControls, rowFlags } from './view-functions.js';

/** @import { Column } from './table.js' */
/** @import { View } from './views.js' */

/** @param {DiffRow} row */
function hasBothSides(row) {
    return row.base_hosts > 0 && row.new_hosts > 0;
}

/** @param {DiffRow} row */
function showChange(row) {
    if (!hasBothSides(row)) {
        return span('faint', row.base_hosts > 0 ? 'base only' : 'new only');
    }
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
    const delta = (/** @type {DiffRow} */ row) => (hasBothSides(row) ? row.new - row.base : 0);
    const most = Math.max(...rows.map((row) => Math.abs(delta(row))));
    const amount = (/** @type {number} */ value) => formatAmount(value, unit).replace(' cores', '');
    const showDelta = (/** @type {DiffRow} */ row) => {
        const [sign, colour] = delta(row) < 0 ? ['−', 'less'] : ['+', 'bad'];
        const size = Math.abs(delta(row));
        return (
            hasBothSides(row) &&
            meter(sign + amount(size), size / most, row.significant ? colour : 'noise')
        );
    };

    return [
        { title: 'Difference', kind: 'number', value: delta, show: showDelta },
        {
            title: 'Base',
            kind: 'number',
            value: (row) => row.base,
            show: (row) => row.base_hosts > 0 && amount(row.base),
        },
        {
            title: 'New',
            kind: 'number',
            value: (row) => row.new,
            show: (row) => row.new_hosts > 0 && amount(row.new),
        },
        {
            title: 'Change',
            kind: 'number',
            value: (row) => row.ratio ?? Number.MAX_VALUE,
            show: showChange,
        },
    ];
}

/**
 * @param {DiffResult} result
 * @param {DiffTable} profile
 * @param {URLSearchParams} state
 */
function drawTable(result, profile, state) {
    const { event, meaning, unit, total, rows } = profile;
    const amounts = `${formatAmount(total.base, unit)} → ${formatAmount(total.new, unit)}`;
    const scope = scopeOfKind(profile);
    const keys = keyColumns(rowFlags(state).sort, { scope, functionGlob: comparedFunctionGlob });
    const isPerHost = result.basis === 'rate' || profile.base_hosts > 1 || profile.new_hosts > 1;

    return [
        div(
            'toolbar total',
            element('strong', {}, `${event}: ${amounts} ${isPerHost ? 'per host' : 'in total'}`),
            showChange(total),
            meaning !== undefined && span('faint', meaning),
        ),
        div(
            'faint',
            'Changes in colour are beyond the noise. The data could have shown ' +
                `${formatDetectable(total.detectable_ratio)} in the total, and ` +
                `${formatDetectable(profile.typical_detectable_ratio)} in a typical row of 1% or more.`,
        ),
        table([...columnsOf(profile), ...keys], rows),
        noteOfMore(rows),
    ];
}

/**
 * @param {DiffResult} result
 * @param {URLSearchParams} state
 */
function drawTables(result, state) {
    const profiles = tablesOfEvent(result.events, state);

    return [
        summarize(result.base, undefined, 'Base'),
        summarize(result, undefined, 'New'),
        ...profiles.flatMap((profile) => drawTable(result, profile, state)),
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
    draw: (result, state) =>
        state.has('as') ? drawFlame(result, state) : { parts: drawTables(result, state) },
};
