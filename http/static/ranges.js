// The line above the timeline: the ranges that are selected, and what can be done with them.
import { changeState } from './address.js';
import { button, div, span } from './dom.js';
import { formatRange } from './format.js';
import { baseSpan, readSpan, writeSpan } from './selection.js';

/** @import { Span } from './selection.js' */

/**
 * @param {Span} range
 * @param {'' | 'base-'} prefix
 * @param {boolean} isRemovable
 */
function chip(range, prefix, isRemovable) {
    const ariaLabel = prefix ? 'Clear the base range' : 'Clear the range';
    return div(
        prefix ? 'chip base' : 'chip',
        formatRange(range.since, range.until),
        isRemovable && button('×', () => changeState(writeSpan(null, prefix)), { ariaLabel }),
    );
}

/** @param {URLSearchParams} state */
export function describeRanges(state) {
    const range = readSpan(state, '');
    const isComparing = state.get('view') === 'compare';
    const base = isComparing ? baseSpan(state) : null;
    const zoom = () =>
        changeState({ from: state.get('since'), to: state.get('until'), ...writeSpan(null, '') });
    const setsBase = state.has('drag');
    const toggle = () => changeState({ drag: setsBase ? null : 'base' }, { replace: true });

    return [
        base && chip(base, 'base-', state.has('base-since')),
        range ? chip(range, '', true) : span('faint', 'Drag across the bars to select a range'),
        range && !isComparing && button('Zoom in', zoom),
        isComparing &&
            button('Drag the base', toggle, {
                ariaPressed: String(setsBase),
                title: 'Or hold Shift',
            }),
    ];
}
