// Stored counters, a table for each.
import { choiceField, textField } from './controls.js';
import { div, element, span } from './dom.js';
import { formatAmount, formatNames, formatNumber, formatPercent } from './format.js';
import { keyChoices } from './keys.js';
import { hostSelectors } from './selection.js';
import { summarize } from './summary.js';
import { keyColumns, meter, noteOfMore, ROWS_MAX, table } from './table.js';

/** @import { Column } from './table.js' */
/** @import { View } from './views.js' */

const KEYS = keyChoices(['host'], 'host');

/**
 * @param {Counter} counter
 * @returns {Column<CounterRow>[]}
 */
function columnsOf({ rows, unit }) {
    const most = Math.max(...rows.map((row) => row.value ?? 0));
    const counted = (/** @type {CounterRow} */ row) =>
        row.enabled_ns ? (100 * (row.running_ns ?? 0)) / row.enabled_ns : null;
    /**
     * @param {string} title
     * @param {(row: CounterRow) => number | null} value
     * @param {(value: number) => string} format
     * @returns {Column<CounterRow>[]}
     */
    const ifKnown = (title, value, format) => {
        const show = (/** @type {CounterRow} */ row) =>
            value(row) === null ? '' : format(Number(value(row)));
        return rows.some((row) => value(row) !== null)
            ? [{ title, kind: 'number', value, show }]
            : [];
    };

    return [
        {
            title: 'Value',
            kind: 'number',
            value: (row) => row.value,
            show: ({ value, status }) =>
                value === null
                    ? span('faint', `<${status}>`)
                    : meter(formatAmount(value, unit ?? 'count'), value / most),
        },
        ...ifKnown('Per second', (row) => row.per_second ?? null, formatNumber),
        ...ifKnown('Share', (row) => row.percent ?? null, formatPercent),
        ...ifKnown('Counted', counted, formatPercent),
    ];
}

/**
 * @param {Counter} counter
 * @param {string} keys
 */
function drawCounter(counter, keys) {
    const { event, total, unit, estimated, unsupported_hosts: unsupported, rows } = counter;
    return div(
        'tile',
        div(
            'toolbar',
            element('h2', {}, event),
            counter.meaning !== undefined && span('faint', counter.meaning),
            total !== null && span('', formatAmount(total, unit ?? 'count')),
            estimated && span('warn', 'estimated from samples'),
            unsupported.length > 0 && span('faint', `not supported on ${formatNames(unsupported)}`),
        ),
        total !== null && table([...columnsOf(counter), ...keyColumns(keys)], rows),
        noteOfMore(rows),
    );
}

/** @type {View} */
export const countersView = {
    title: 'Counters',
    controls: [textField('Counter', 'counter', 'all, or ipc'), choiceField('Rows', 'by', KEYS)],
    request: (state) => ({
        verb: 'stat',
        flags: {
            ...hostSelectors(state),
            event: state.get('counter'),
            sort: state.get('by'),
            top: String(ROWS_MAX),
        },
    }),
    draw(/** @type {StatResult} */ result, state) {
        const counters = result.events.toSorted(
            (a, b) => Number(a.total === null) - Number(b.total === null),
        );
        const tiles = counters.map((counter) => drawCounter(counter, state.get('by') ?? 'host'));
        return { parts: [summarize(result), div('tiles', ...tiles)] };
    },
};
