// The flame graph of the selection.
import { choiceField } from './controls.js';
import { FlameGraph } from './flame-graph.js';
import { keyChoices } from './keys.js';
import { pick, selectors, tablesOfEvent } from './selection.js';
import { summarizeFlame } from './summary.js';

/** @import { View } from './views.js' */

const ROOTS = {
    ...keyChoices(['host', 'process'], 'comm'),
    'host,comm': 'host, command',
    none: 'nothing',
};

/**
 * @param {FlameResult} result
 * @param {URLSearchParams} state
 */
export function drawFlame(result, state) {
    const graph = new FlameGraph(tablesOfEvent([result], state)[0]);
    return { parts: [...summarizeFlame(result), graph.element], graph };
}

/** @type {View} */
export const flameView = {
    title: 'Flame graph',
    controls: [choiceField('Group by', 'root', ROOTS, { zoom: null })],
    request: (state) => ({ verb: 'flame', flags: { ...selectors(state), ...pick(state, 'root') } }),
    draw: drawFlame,
};
