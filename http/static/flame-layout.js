// Gives the boxes that can be seen at a zoom their places, in pixels.
import { ancestry, widthOf } from './flame-tree.js';

/** @import { Box, FlameTree } from './flame-tree.js' */

/**
 * @typedef {object} Place
 * @property {Box} box
 * @property {number} x
 * @property {number} width
 * @property {Box[]} [merged] if the place stands for neighbours too narrow to draw; `box` is the first
 */

export const ROW_HEIGHT = 20;
const BOX_WIDTH_MIN = 1;

/**
 * @param {Place[]} row
 * @param {Box[]} boxes
 * @param {number} x
 * @param {number} scale
 */
function placeSiblings(row, boxes, x, scale) {
    /** @type {Place | undefined} */
    let last;

    for (const box of boxes) {
        const width = widthOf(box) * scale;
        if (width < BOX_WIDTH_MIN && last?.merged) {
            last.merged.push(box);
            last.width += width;
        } else {
            last = { box, x, width, merged: width < BOX_WIDTH_MIN ? [box] : undefined };
            row.push(last);
        }
        x += width;
    }
}

/**
 * A row for each depth, from left to right.
 * @param {FlameTree} tree
 * @param {Box} zoomed fills the width, as do the boxes above it
 * @param {number} width
 */
export function layOut(tree, zoomed, width) {
    /** @type {Place[][]} */
    const rows = ancestry(zoomed).map((box) => [{ box, x: 0, width }]);
    const scale = width / widthOf(zoomed);

    for (;;) {
        /** @type {Place[]} */
        const row = [];
        for (const { box, x, merged } of rows[rows.length - 1]) {
            placeSiblings(row, merged ? [] : tree.children(box), x, scale);
        }
        if (row.length === 0) {
            return rows;
        }
        rows.push(row);
    }
}

/**
 * Where an arrow key leads from a box, if anywhere.
 * @param {Place[][]} rows
 * @param {Box} box
 * @param {string} key
 * @returns {Box | null | undefined}
 */
export function neighbour(rows, box, key) {
    const boxesAt = (/** @type {number} */ depth) =>
        (rows[depth] ?? []).filter((place) => !place.merged).map((place) => place.box);

    if (key === 'ArrowUp') {
        return box.parent;
    }
    if (key === 'ArrowDown') {
        const children = boxesAt(box.depth + 1).filter((child) => child.parent === box);
        return children.sort((a, b) => widthOf(b) - widthOf(a))[0];
    }
    const row = boxesAt(box.depth);
    return row[row.indexOf(box) + (key === 'ArrowLeft' ? -1 : 1)];
}
