// Tables, which a click on a heading sorts.
import { linkTo } from './address.js';
import { button, div, element, fill, span } from './dom.js';
import { exactGlob, UNKNOWN } from './glob.js';
import { findKey, keyTitle } from './keys.js';

/** @import { Changes } from './address.js' */
/** @import { Child } from './dom.js' */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {'name' | 'number' | 'text'} kind
 * @property {(row: Row) => string | number | null} value what it is sorted by
 * @property {(row: Row) => Child} [show] by default, the value
 */

/**
 * @param {string} text
 * @param {Changes} changes
 */
export function link(text, changes) {
    // The state may have moved on since the table was drawn.
    const refresh = () => (made.href = linkTo(changes));
    /** @type {HTMLAnchorElement} */
    const made = element(
        'a',
        { href: linkTo(changes), onpointerenter: refresh, onfocus: refresh },
        text,
    );
    return made;
}

/**
 * A figure beside a bar.
 * @param {string} text
 * @param {number} share of the longest bar
 */
export function meter(text, share, className = '') {
    const bar = span(className);
    bar.style.width = `${100 * share || 0}%`;
    return div('meter', text, span('track', bar));
}

/**
 * The selectors of the stacks that hold a row's function, in its binary if the row has one.
 * @param {Keyed} row
 * @param {string} focus
 * @returns {Changes}
 */
function focusOn({ dso }, focus) {
    const binary = dso === null ? UNKNOWN : exactGlob(dso ?? '');
    return { focus, 'focus-dso': binary };
}

/**
 * A column for each sort key. A function, or any key of a process or host, links to its flame graph.
 * @param {string} keys a comma list
 * @param {object} [options]
 * @param {Changes} [options.scope] the selectors that keep a link to what the whole table is about
 * @param {(name: string) => string} [options.functionGlob] what selects a row's function
 * @returns {Column<Keyed>[]}
 */
export function keyColumns(keys, { scope, functionGlob = exactGlob } = {}) {
    return keys.split(',').map((key) => {
        const value = (/** @type {Keyed} */ row) =>
            /** @type {Record<string, string | number | null>} */ (row)[key];
        const { scope: keyScope, selector } = findKey(key) ?? {};
        const show = (/** @type {Keyed} */ row) => {
            const name = value(row);
            if (name === null) {
                return span('faint', UNKNOWN);
            }
            if (!selector || (keyScope === 'code' && key !== 'sym')) {
                return String(name);
            }
            const selected =
                key === 'sym'
                    ? focusOn(row, functionGlob(String(name)))
                    : { [selector]: exactGlob(String(name)) };
            return link(String(name), { view: null, zoom: null, ...scope, ...selected });
        };
        return { title: keyTitle(key), kind: 'name', value, show };
    });
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
export function table(columns, rows) {
    const lines = rows.map((row) => {
        const cells = columns.map(({ kind, value, show }) =>
            element('td', { className: kind }, show ? show(row) : String(value(row) ?? '')),
        );
        return { row, line: element('tr', {}, ...cells) };
    });
    const body = element('tbody', {}, ...lines.map(({ line }) => line));
    const headings = columns.map(({ title, kind, value }, index) => {
        const sort = () => {
            const wasSorted = headings[index].ariaSort;
            const rises = wasSorted ? wasSorted === 'descending' : kind !== 'number';
            const compare = (/** @type {Row} */ a, /** @type {Row} */ b) =>
                kind === 'number'
                    ? Number(value(a)) - Number(value(b))
                    : String(value(a)).localeCompare(String(value(b)));

            headings.forEach((heading) => (heading.ariaSort = null));
            headings[index].ariaSort = rises ? 'ascending' : 'descending';
            lines.sort((a, b) => compare(a.row, b.row) * (rises ? 1 : -1));
            fill(body, ...lines.map(({ line }) => line));
        };
        return element('th', { className: kind }, button(title, sort));
    });

    return div(
        'table',
        element('table', {}, element('thead', {}, element('tr', {}, ...headings)), body),
    );
}

export const ROWS_MAX = 500;

/** @param {unknown[]} rows of a query with --top ROWS_MAX */
export function noteOfMore(rows) {
    return (
        rows.length >= ROWS_MAX &&
        div('faint', `These are the first ${ROWS_MAX} rows. The command gives all without --top.`)
    );
}
