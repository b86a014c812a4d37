// The scrolling area of a flame graph, with its pointer, keys and tooltip.
import { div, element, fill } from './dom.js';
import { layOut, neighbour, ROW_HEIGHT } from './flame-layout.js';
import { paint } from './flame-paint.js';
import { describeBox } from './flame-text.js';

/** @import { Scene } from './flame-paint.js' */
/** @import { Box, FlameTree } from './flame-tree.js' */

const TOOLTIP_GAP = 14;
const darkScheme = matchMedia('(prefers-color-scheme: dark)'); // a page has one graph at a time

export class FlameCanvas {
    #canvas = element('canvas');
    #outline = element('div', { className: 'outline', hidden: true });
    #scrollArea = div('scroll-area', this.#canvas, this.#outline);
    #tooltip = element('div', { className: 'tooltip', role: 'status', hidden: true });
    /** @type {Scene} */
    #scene;
    /** @type {Box | null} */
    #marked = null;
    viewport = element(
        'div',
        {
            className: 'viewport',
            tabIndex: 0,
            role: 'application',
            ariaLabel: 'Flame graph. The arrows move, Enter zooms, and Escape shows all.',
        },
        this.#scrollArea,
        this.#tooltip,
    );

    /**
     * @param {FlameTree} tree
     * @param {(box: Box) => void} onChoose
     */
    constructor(tree, onChoose) {
        this.#scene = { tree, rows: [], zoomed: tree.root, matching: undefined };
        this.#canvas.onpointermove = (event) =>
            this.#mark(this.#boxAt(event), event.clientX, event.clientY);
        this.#canvas.onpointerleave = this.viewport.onblur = () => this.#mark(null);
        this.#canvas.onclick = (event) => onChoose(this.#boxAt(event) ?? this.#scene.zoomed);
        this.viewport.onscroll = () => this.#paint();
        this.viewport.onkeydown = (event) => {
            const box = this.#marked ?? this.#scene.zoomed;
            if (event.key === 'Enter') {
                onChoose(box);
            } else if (event.key.startsWith('Arrow') && !event.altKey) {
                event.preventDefault();
                this.#moveTo(neighbour(this.#scene.rows, box, event.key) ?? box);
            }
        };
        darkScheme.onchange = () => this.#paint();
        new ResizeObserver(() => this.#arrange()).observe(this.viewport);
    }

    /** @param {Pick<Scene, 'tree' | 'zoomed' | 'matching'>} parts */
    show(parts) {
        const hasMoved = parts.zoomed !== this.#scene.zoomed;

        Object.assign(this.#scene, parts);
        this.#arrange();
        if (hasMoved) {
            this.#reveal(parts.zoomed.depth, 4);
        }
    }

    #arrange() {
        const scene = this.#scene;

        if (this.viewport.clientWidth > 0) {
            scene.rows = layOut(scene.tree, scene.zoomed, this.viewport.clientWidth);
            this.#scrollArea.style.height = `${scene.rows.length * ROW_HEIGHT}px`;
            this.#mark(null);
            this.#paint();
        }
    }

    #paint() {
        paint(this.#canvas, this.#scene, this.viewport);
    }

    /**
     * Scrolls no further than is needed to see a row, and some below it.
     * @param {number} depth
     * @param {number} rowsBelow
     */
    #reveal(depth, rowsBelow) {
        const { scrollTop, clientHeight } = this.viewport;
        const least = (depth + 1 + rowsBelow) * ROW_HEIGHT - clientHeight;

        this.viewport.scrollTop = Math.min(Math.max(scrollTop, least), depth * ROW_HEIGHT);
    }

    /** @param {MouseEvent} event */
    #boxAt({ offsetX, offsetY }) {
        const row = this.#scene.rows[Math.floor((offsetY + this.viewport.scrollTop) / ROW_HEIGHT)];
        const place = row?.find(({ x, width }) => offsetX >= x && offsetX < x + width);

        return place && !place.merged ? place.box : null;
    }

    /** @param {Box} box */
    #placeOf(box) {
        return this.#scene.rows[box.depth]?.find((place) => place.box === box);
    }

    /** @param {Box} box */
    #moveTo(box) {
        this.#reveal(box.depth, 0);
        const { left, top } = this.#canvas.getBoundingClientRect();
        const x = this.#placeOf(box)?.x ?? 0;

        this.#mark(box, left + x, top + (box.depth + 0.5) * ROW_HEIGHT - this.viewport.scrollTop);
    }

    /**
     * Outlines a box, and shows its tooltip beside a point of the window.
     * @param {Box | null} box
     */
    #mark(box, x = 0, y = 0) {
        const tooltip = this.#tooltip;
        const place = box && this.#placeOf(box);

        this.#marked = box;
        tooltip.hidden = this.#outline.hidden = !place;
        if (!place) {
            return;
        }
        this.#outline.style.translate = `${place.x}px ${box.depth * ROW_HEIGHT}px`;
        this.#outline.style.width = `${place.width}px`;
        fill(tooltip, ...describeBox(this.#scene.tree, box));
        const { offsetWidth: width, offsetHeight: height } = tooltip;
        const left = Math.max(Math.min(x + TOOLTIP_GAP, innerWidth - width - TOOLTIP_GAP), 0);
        const fitsBelow = y + TOOLTIP_GAP + height < innerHeight;
        tooltip.style.translate = `${left}px ${fitsBelow ? y + TOOLTIP_GAP : y - TOOLTIP_GAP - height}px`;
    }
}
