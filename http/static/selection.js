// From the URL's state to the CLI's selectors. "from" and "to" are the timeline's own range;
// "since" and "until" are what was dragged out of it. Other keys are named after their flags.
import { ApiError } from './api.js';
import { exactGlob, UNKNOWN } from './glob.js';
import { selectableKeys } from './keys.js';

/** @import { Flags } from './api.js' */
/** @typedef {{since: number, until: number}} Span in milliseconds */

/**
 * @param {URLSearchParams} state
 * @param {string[]} keys
 * @returns {Flags}
 */
export function pick(state, ...keys) {
    return Object.fromEntries(keys.map((key) => [key, state.get(key)]));
}

/**
 * The selectors of the sort keys that belong to these scopes.
 * @param {URLSearchParams} state
 * @param {KeyScope[]} scopes
 */
export function keySelectors(state, ...scopes) {
    return pick(state, ...selectableKeys(...scopes).map(({ selector }) => selector));
}

/** @param {URLSearchParams} state */
export function timelineRange(state) {
    return { since: state.get('from'), until: state.get('to') };
}

/** @param {URLSearchParams} state */
export function hostSelectors(state) {
    return {
        ...keySelectors(state, 'host'),
        ...(state.has('since') ? pick(state, 'since', 'until') : timelineRange(state)),
    };
}

/** @param {URLSearchParams} state */
export function stackSelectors(state) {
    return {
        ...keySelectors(state, 'process', 'code'),
        ...(state.has('focus') ? pick(state, 'focus', 'focus-dso') : {}),
    };
}

/** @param {URLSearchParams} state */
export function selectors(state) {
    const event = exactGlob(state.get('event') ?? '');
    return { ...hostSelectors(state), event, ...stackSelectors(state) };
}

/**
 * @param {URLSearchParams} state
 * @param {'' | 'base-'} prefix
 * @returns {Span | null}
 */
export function readSpan(state, prefix) {
    const [since, until] = ['since', 'until'].map((key) =>
        Date.parse(state.get(prefix + key) ?? ''),
    );
    return since < until ? { since, until } : null;
}

/**
 * @param {Span | null} span
 * @param {'' | 'base-'} prefix
 */
export function writeSpan(span, prefix) {
    const write = (/** @type {number} */ moment) =>
        new Date(moment).toISOString().replace('.000', '');
    return {
        [`${prefix}since`]: span && write(span.since),
        [`${prefix}until`]: span && write(span.until),
    };
}

/**
 * The base's range: the one dragged out or, if nothing else names a base, that before the selection.
 * @param {URLSearchParams} state
 */
export function baseSpan(state) {
    const span = state.has('base-host') || state.has('base-label') ? null : readSpan(state, '');
    return (
        readSpan(state, 'base-') ??
        (span && { since: 2 * span.since - span.until, until: span.since })
    );
}

/**
 * The tables of the menu's event: one, or one for each kind of CPU if its meaning depends on that.
 * --event also selects its variants, such as cycles:u, which never stand in for it: without a table
 * of its own this throws.
 * @template {{event: string}} Table
 * @param {Table[]} tables
 * @param {URLSearchParams} state
 * @returns {Table[]}
 */
export function tablesOfEvent(tables, state) {
    const events = [...new Set(tables.map(({ event }) => event))];
    const wanted = state.get('event') ?? events[0];

    if (!events.includes(wanted)) {
        throw new ApiError(404, {
            error: `the selection has no samples of '${wanted}'`,
            hint: `choose another event: it has ${events.join(', ') || 'none'}`,
        });
    }
    return tables.filter(({ event }) => event === wanted);
}

/**
 * The selector that keeps a table's links to its kind of CPU, if it is one of several.
 * @param {Meaning} table
 * @returns {import('./address.js').Changes}
 */
export function scopeOfKind({ cpu_model_globs: globs }) {
    return globs ? { 'cpu-model': globs.map((glob) => glob || UNKNOWN).join() } : {};
}
