// The page that `pfleet flame` writes. That joins this module and its imports into one, so they
// keep each import on one line, rename nothing, and share no top-level name.
import { byId, div, element, span } from './dom.js';
import { FlameGraph } from './flame-graph.js';
import { summarizeFlame } from './summary.js';

/** @type {FlameResult} */
const embedded = JSON.parse(byId('profile').textContent ?? '');
const graph = new FlameGraph(embedded);
const sources = [...new Set([embedded.base?.source ?? embedded.source, embedded.source])].join(
    ' → ',
);
const heading = `${embedded.base ? 'Differential flame' : 'Flame'} graph of ${embedded.event}`;

document.title = `${heading}: ${sources}`;
document.body.append(
    div('heading', element('h1', {}, heading), span('faint', sources)),
    ...summarizeFlame(embedded),
    graph.element,
);
addEventListener('hashchange', () => graph.update());
addEventListener('keydown', (event) => graph.press(event));
