// Finds frames by name, and weighs the stacks that hold them.

/** @import { FlameTree } from './flame-tree.js' */

/**
 * @typedef {object} Matches
 * @property {boolean[]} frames whether each matches
 * @property {number[]} nodes the outermost matching node of each stack, so none is counted twice
 * @property {number} now
 * @property {number} base
 */

/**
 * Case does not count. Throws a SyntaxError for a faulty expression.
 * @param {string} text part of a name, or a /regular expression/
 * @returns {(name: string) => boolean}
 */
function matcher(text) {
    if (/^\/.+\/$/.test(text)) {
        const expression = new RegExp(text.slice(1, -1), 'i');
        return (name) => expression.test(name);
    }
    const part = text.toLowerCase();
    return (name) => name.toLowerCase().includes(part);
}

/**
 * @param {FlameTree} tree
 * @param {string} text
 * @returns {Matches}
 */
export function findMatches(tree, text) {
    const { parent, frame } = tree.result.nodes;
    const frames = tree.result.frames.name.map(matcher(text));
    const isWithin = new Uint8Array(parent.length);
    /** @type {Matches} */
    const matches = { frames, nodes: [], now: 0, base: 0 };

    for (let node = 1; node < parent.length; node++) {
        isWithin[node] = isWithin[parent[node]];
        if (!isWithin[node] && frames[frame[node]]) {
            isWithin[node] = 1;
            matches.nodes.push(node);
            matches.now += tree.now.total[node];
            matches.base += tree.base.total[node];
        }
    }
    return matches;
}

/**
 * The box of the match that is `rank` places from the heaviest; the ranks go round.
 * @param {FlameTree} tree
 * @param {Matches} matches
 * @param {number} rank
 */
export function matchAt(tree, { nodes }, rank) {
    const weight = (/** @type {number} */ node) => tree.now.total[node] + tree.base.total[node];

    nodes.sort((a, b) => weight(b) - weight(a));
    return tree.boxOf(nodes.at(rank % nodes.length) ?? 0);
}
