// The stacks of `pfleet flame --json` as a tree of boxes, in either direction.
//
// A box's children are worked out when they are first wanted. That is what makes the reversed graph
// quick: whole, it can be larger than the forward one by a factor of its depth.

/**
 * @typedef {object} Box
 * @property {Box | null} parent
 * @property {number} frame
 * @property {number} depth
 * @property {number} now in the result's measure
 * @property {number} base
 * @property {number[]} nodes one in a forward graph; in a reversed one, one for each of `ends`
 * @property {number[]} ends in a reversed graph, the nodes at which the box's stacks end
 * @property {Box[]} [children]
 */

/**
 * A differential graph is as wide as both its sides, so that what is gone still has a box.
 * @param {Box} box
 */
export function widthOf(box) {
    return box.now + box.base;
}

/**
 * The box and those above it, from the root down.
 * @param {Box} box
 */
export function ancestry(box) {
    const boxes = [];
    for (let at = /** @type {Box | null} */ (box); at; at = at.parent) {
        boxes.push(at);
    }
    return boxes.reverse();
}

/**
 * @param {FlameSide | null} side
 * @param {number[]} parents
 */
function weigh(side, parents) {
    const self = new Float64Array(parents.length);
    side?.self.forEach((weight, node) => (self[node] = weight * side.scale));
    const total = self.slice();
    for (let node = parents.length - 1; node > 0; node--) {
        total[parents[node]] += total[node];
    }
    return { self, total };
}

export class FlameTree {
    /**
     * @param {FlameResult} result
     * @param {boolean} isReversed
     */
    constructor(result, isReversed) {
        const { parent } = result.nodes;

        this.result = result;
        this.isReversed = isReversed;
        this.now = weigh(result, parent);
        this.base = weigh(result.base, parent);
        this.firstChild = new Uint32Array(parent.length); // as a link, 0 means none
        this.nextSibling = new Uint32Array(parent.length);
        for (let node = parent.length - 1; node > 0; node--) {
            this.nextSibling[node] = this.firstChild[parent[node]];
            this.firstChild[parent[node]] = node;
        }
        const [now, base] = [this.now.total[0], this.base.total[0]];
        /** @type {Box} */
        this.root = { parent: null, frame: 0, depth: 0, now, base, nodes: [0], ends: [] };
    }

    /** @param {Box} box */
    name(box) {
        return this.result.frames.name[box.frame];
    }

    /**
     * What tells a box from its siblings in any result: "user/libc.so.6/memcpy".
     * @param {Box} box
     */
    identity({ frame }) {
        const { kind, dso, name } = this.result.frames;
        const binary = (dso[frame] ?? '').replace(/[%/]/g, encodeURIComponent);
        return `${kind[frame]}/${binary}/${name[frame]}`;
    }

    /**
     * In the order of their names.
     * @param {Box} box
     */
    children(box) {
        box.children ??= this.#divide(box).sort((a, b) => {
            const [first, second] = [this.name(a), this.name(b)];
            return (first === second ? this.identity(a) < this.identity(b) : first < second)
                ? -1
                : 1;
        });
        return box.children;
    }

    /** @param {Box} box */
    #divide(box) {
        /** @type {Map<number, Box>} */
        const children = new Map();
        const measure = this.isReversed ? 'self' : 'total';
        const [nows, bases] = [this.now[measure], this.base[measure]];

        this.#forEachBelow(box, (node, end) => {
            const frame = this.result.nodes.frame[node];
            if (node === 0 || nows[end] + bases[end] === 0) {
                return;
            }
            let child = children.get(frame);
            if (!child) {
                child = {
                    parent: box,
                    frame,
                    depth: box.depth + 1,
                    now: 0,
                    base: 0,
                    nodes: [],
                    ends: [],
                };
                children.set(frame, child);
            }
            child.now += nows[end];
            child.base += bases[end];
            child.nodes.push(node);
            child.ends.push(end);
        });
        return [...children.values()];
    }

    /**
     * @param {Box} box
     * @param {(node: number, end: number) => void} visit `end` is the node that has the weight
     */
    #forEachBelow(box, visit) {
        const { parent } = this.result.nodes;

        if (!this.isReversed) {
            for (
                let node = this.firstChild[box.nodes[0]];
                node > 0;
                node = this.nextSibling[node]
            ) {
                visit(node, node);
            }
        } else if (box.parent) {
            box.nodes.forEach((node, i) => visit(parent[node], box.ends[i]));
        } else {
            parent.forEach((_, node) => visit(node, node));
        }
    }

    /**
     * The box that these steps lead to from the root, or the last on the way that exists.
     * @param {string[]} steps each an identity, or a name that only one of the boxes there has
     */
    follow(steps) {
        let box = this.root;
        for (const step of steps) {
            const children = this.children(box);
            const named = children.filter((child) => this.name(child) === step);
            const next =
                children.find((child) => this.identity(child) === step) ??
                (named.length === 1 ? named[0] : undefined);
            if (!next) {
                break;
            }
            box = next;
        }
        return box;
    }

    /**
     * A box that the node is a part of.
     * @param {number} node
     */
    boxOf(node) {
        const { parent, frame } = this.result.nodes;
        const path = [];

        if (this.isReversed) {
            for (let at = node; at > 0; at = this.firstChild[at]) {
                path.push(frame[at]);
            }
        } else {
            for (let at = node; at > 0; at = parent[at]) {
                path.push(frame[at]);
            }
        }
        return path.reduceRight(
            (box, wanted) => this.children(box).find((child) => child.frame === wanted) ?? box,
            this.root,
        );
    }
}
