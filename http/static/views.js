// The tabs. A new one is a file like these, and a line here.
import { compareView } from './view-compare.js';
import { countersView } from './view-counters.js';
import { flameView } from './view-flame.js';
import { functionsView } from './view-functions.js';
import { hostsView } from './view-hosts.js';
import { outliersView } from './view-outliers.js';

/** @import { Request } from './api.js' */
/** @import { Child } from './dom.js' */
/** @import { FlameGraph } from './flame-graph.js' */

/**
 * @typedef {object} View
 * @property {string} title
 * @property {HTMLElement[]} controls
 * @property {(state: URLSearchParams) => Request | null} request null if the user must say more
 * @property {string} [prompt] what to say then
 * @property {(result: any, state: URLSearchParams) => {parts: Child[], graph?: FlameGraph}} draw
 */

/** By the value of the state's key "view". */
export const views = new Map([
    ['', flameView],
    ['functions', functionsView],
    ['compare', compareView],
    ['counters', countersView],
    ['outliers', outliersView],
    ['hosts', hostsView],
]);
