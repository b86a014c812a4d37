// A flame graph with its controls, for `pfleet flame` and for the web UI. Its state is the URL's
// keys "zoom", "search" and "reverse": the controls change those, and update() follows them.
import { changeState, readState } from './address.js';
import { button, div, element, fill } from './dom.js';
import { FlameCanvas } from './flame-canvas.js';
import { findMatches, matchAt } from './flame-search.js';
import { ancestry, FlameTree } from './flame-tree.js';
import { describeAmounts, legend } from './flame-text.js';

/** @import { Matches } from './flame-search.js' */
/** @import { Box } from './flame-tree.js' */

export class FlameGraph {
    #result;
    #tree;
    #canvas;
    /** @type {Matches | undefined} */
    #matches;
    #searched = '';
    #matchRank = -1;
    #found = element('output', { className: 'found' });
    #missing = element(
        'div',
        { className: 'notice', role: 'status' },
        'The box that was zoomed to is not in this graph, so it shows the nearest box above it.',
    );
    #search = element('input', {
        type: 'search',
        placeholder: 'Search  ( / )',
        ariaLabel: 'Search',
    });
    #reverse = button('Reverse', () => this.#turn(), {
        title: 'Start from the functions that ran (r)',
    });
    #reset = button('Reset zoom', () => this.#zoom(this.#tree.root), {
        title: 'Show all (Escape)',
    });

    /** @param {FlameResult} result */
    constructor(result) {
        this.#result = result;
        this.#tree = new FlameTree(result, this.#wantsReversed());
        this.#canvas = new FlameCanvas(this.#tree, (box) => this.#zoom(box));
        this.#search.oninput = () => changeState({ search: this.#search.value }, { replace: true });
        this.#search.onkeydown = ({ key, shiftKey }) => {
            if (key === 'Enter' && this.#matches) {
                this.#matchRank += shiftKey ? -1 : 1;
                this.#zoom(matchAt(this.#tree, this.#matches, this.#matchRank));
            }
        };
        const toolbar = div(
            'toolbar',
            this.#search,
            this.#reverse,
            this.#reset,
            this.#found,
            legend(result),
        );
        this.element = div('flame', toolbar, this.#missing, this.#canvas.viewport);
        this.update();
    }

    update() {
        const state = readState();
        const path = state.getAll('zoom');

        if (this.#wantsReversed() !== this.#tree.isReversed) {
            this.#tree = new FlameTree(this.#result, this.#wantsReversed());
        }
        const zoomed = this.#tree.follow(path);
        this.#missing.hidden = zoomed.depth === path.length;
        this.#find(state.get('search') ?? '');
        this.#reverse.ariaPressed = String(this.#tree.isReversed);
        this.#reset.disabled = path.length === 0;
        this.#canvas.show({
            tree: this.#tree,
            zoomed,
            matching: this.#matches?.frames,
        });
    }

    /** @param {KeyboardEvent} event any that the page gets */
    press(event) {
        const actions = new Map([
            ['/', () => this.#search.select()],
            ['r', () => this.#turn()],
            ['Escape', () => this.#zoom(this.#tree.root)],
        ]);
        const isTyping = event.target instanceof Element && event.target.matches('input, select');
        const action = actions.get(event.key);

        if (action && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey) {
            event.preventDefault();
            action();
        }
    }

    #wantsReversed() {
        return readState().has('reverse') !== this.#result.reversed;
    }

    #turn() {
        changeState({ reverse: readState().has('reverse') ? null : '1', zoom: null });
    }

    /** @param {Box} box */
    #zoom(box) {
        const steps = ancestry(box).slice(1);
        changeState({ zoom: steps.map((step) => this.#tree.identity(step)) });
    }

    /** @param {string} text */
    #find(text) {
        if (text === this.#searched) {
            return;
        }
        this.#search.value = this.#searched = text;
        this.#matchRank = -1;
        this.#matches = undefined;
        try {
            this.#matches = text ? findMatches(this.#tree, text) : undefined;
        } catch (error) {
            fill(this.#found, /** @type {SyntaxError} */ (error).message);
            return;
        }
        const amounts = this.#matches?.nodes.length
            ? describeAmounts(this.#tree, this.#matches)
            : 'nothing';
        fill(this.#found, text && `Matched: ${amounts}`);
    }
}
