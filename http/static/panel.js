// A part of the page that shows what was last asked of it, or why it cannot.
import { ApiError } from './api.js';
import { div, element, fill } from './dom.js';

/** @import { Child } from './dom.js' */

/**
 * @param {string} title
 * @param {Child} text
 * @param {Child} [hint]
 */
export function message(title, text, hint = null) {
    return div('message', element('strong', {}, title), div('', text), div('faint', hint));
}

/** @param {unknown} error */
function explain(error) {
    if (!(error instanceof ApiError)) {
        reportError(error);
        return message('This result cannot be shown', String(error));
    }
    const isEmpty = error.status === 404;
    const made = message(
        isEmpty ? 'Nothing to show' : 'That failed',
        error.message,
        error.hint ?? null,
    );
    made.role = isEmpty ? 'status' : 'alert';
    return made;
}

export class Panel {
    #element;
    #key = '';
    #loading = new AbortController();

    /** @param {HTMLElement} container */
    constructor(container) {
        this.#element = container;
    }

    /**
     * Replaces the content, and abandons any earlier load. Does nothing if the key is as before.
     * @template Data
     * @param {string} key
     * @param {(signal: AbortSignal) => Promise<Data>} load
     * @param {(data: Data) => Child[]} draw
     */
    async show(key, load, draw) {
        if (key === this.#key) {
            return;
        }
        this.#key = key;
        this.#loading.abort();
        const { signal } = (this.#loading = new AbortController());

        this.#element.ariaBusy = 'true';
        try {
            const data = await load(signal);
            signal.throwIfAborted();
            fill(this.#element, ...draw(data));
        } catch (error) {
            if (signal.aborted) {
                return;
            }
            fill(this.#element, explain(error));
        }
        this.#element.ariaBusy = 'false';
    }

    /** Makes the next show() load again. */
    forget() {
        this.#key = '';
    }
}
