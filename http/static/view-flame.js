// The flame graph of the selection.
import { choiceField } from './controls.js';
import { FlameGraph } from './flame-graph.js';
import { pick, selectors, tablesOfEvent } from './selection.js';
import { summarizeFlame } from './summary.js';

/** @import { View } from './views.js' */

const ROOTS = { '': 'command', 'host,comm': 'host, command', unit: 'unit', none: 'nothing' };

/**
 * @param {FlameAnswer} answer
 * @param {URLSearchParams} state
 */
export function drawFlame(answer, state) {
    const graph = new FlameGraph(tablesOfEvent([answer], state)[0]);
    return { parts: [...summarizeFlame(answer), graph.element], graph };
}

/** @type {View} */
export const flameView = {
    title: 'Flame graph',
    controls: [choiceField('Group by', 'root', ROOTS, { zoom: null })],
    request: (state) => ({ verb: 'flame', flags: { ...selectors(state), ...pick(state, 'root') } }),
    draw: drawFlame,
};
