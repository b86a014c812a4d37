// Bars over time, out of which a range is dragged. It snaps to whole bars.
import { changeState, readState } from './address.js';
import { div, element, fill, span } from './dom.js';
import { formatAmount, formatMoment } from './format.js';
import { baseSpan, readSpan, writeSpan } from './selection.js';

/** @import { Span } from './selection.js' */
/** @import { Series } from './series.js' */

const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 10800, 21600, 43200];
const TICKS_MAX = 8;
const DAY_MS = 86400000;

/** @param {URLSearchParams} state */
function isComparing(state) {
    return state.get('view') === 'compare';
}

export class Timeline {
    #series;
    #bars;
    #bands = { '': div('band'), 'base-': div('band base') };
    #readout = div('readout');
    #plot = element('div', {
        className: 'plot',
        tabIndex: 0,
        role: 'application',
        ariaLabel: 'Timeline. The arrows move the selected range, and with Shift its end.',
    });

    /** @param {Series} series */
    constructor(series) {
        const peak = Math.max(...series.slots.map(Number));
        const caption = `${series.title}, highest bar ${formatAmount(peak, series.measure)}`;

        this.#bars = series.slots.map((value) => {
            const bar = div('bar');
            bar.style.height = value === null ? '0' : `max(${(100 * value) / peak}%, 1px)`;
            return bar;
        });

        this.#series = series;
        fill(this.#readout, caption);
        fill(this.#plot, ...this.#bars, this.#bands['base-'], this.#bands['']);
        this.#plot.onpointerdown = (event) => event.button === 0 && this.#drag(event);
        this.#plot.onpointermove = (event) =>
            fill(this.#readout, this.#describe(this.#slotAt(event)));
        this.#plot.onpointerleave = () => fill(this.#readout, caption);
        this.#plot.onkeydown = (event) => this.#press(event);
        this.element = div('chart', this.#readout, this.#plot, this.#axis());
        this.update();
    }

    update() {
        const state = readState();

        this.#placeBand('', readSpan(state, ''));
        this.#placeBand('base-', isComparing(state) ? baseSpan(state) : null);
    }

    /** @param {number} moment */
    #percentAt(moment) {
        const { start, step, slots } = this.#series;
        return Math.min(Math.max((100 * (moment - start)) / step / slots.length, 0), 100);
    }

    /** @param {MouseEvent} event */
    #slotAt({ clientX }) {
        const { left, width } = this.#plot.getBoundingClientRect();
        const count = this.#series.slots.length;
        return Math.min(Math.max(Math.floor(((clientX - left) / width) * count), 0), count - 1);
    }

    /** @param {number} slot */
    #describe(slot) {
        const { start, step, slots, measure } = this.#series;
        const value = slots[slot];
        return `${formatMoment(start + slot * step)}: ${value === null ? 'no samples' : formatAmount(value, measure)}`;
    }

    #axis() {
        const { start, step, slots } = this.#series;
        const end = start + step * slots.length;
        const least = (end - start) / TICKS_MAX;
        const every =
            TICK_SECONDS.map((seconds) => seconds * 1000).find((ms) => ms >= least) ??
            Math.ceil(least / DAY_MS) * DAY_MS;
        const [from, to] = end - start > DAY_MS ? [5, 16] : [11, every < 60000 ? 19 : 16];
        const zone = new Date(start).getTimezoneOffset() * 60000;
        const ticks = [];

        for (let at = Math.ceil((start - zone) / every) * every + zone; at < end; at += every) {
            const tick = span('', formatMoment(at).slice(from, to));
            tick.style.left = `${this.#percentAt(at)}%`;
            ticks.push(tick);
        }
        return div('axis', ...ticks);
    }

    /**
     * @param {'' | 'base-'} prefix
     * @param {Span | null} range
     */
    #placeBand(prefix, range) {
        const band = this.#bands[prefix];

        band.hidden = !range;
        band.style.left = `${this.#percentAt(range?.since ?? 0)}%`;
        band.style.right = `${100 - this.#percentAt(range?.until ?? 0)}%`;
        this.#bars.forEach((bar, slot) => {
            const middle = this.#series.start + (slot + 0.5) * this.#series.step;
            const isWithin = range !== null && range.since <= middle && middle < range.until;
            bar.classList.toggle(`${prefix}selected`, isWithin);
        });
    }

    /** @param {PointerEvent} press */
    #drag(press) {
        const { start, step } = this.#series;
        const state = readState();
        const prefix = isComparing(state) && press.shiftKey !== state.has('drag') ? 'base-' : '';
        const rangeTo = (/** @type {PointerEvent} */ event) => {
            const ends = [this.#slotAt(press), this.#slotAt(event)];
            return {
                since: start + Math.min(...ends) * step,
                until: start + (Math.max(...ends) + 1) * step,
            };
        };
        const dragging = new AbortController();
        const { signal } = dragging;

        this.#plot.setPointerCapture(press.pointerId);
        this.#plot.addEventListener(
            'pointermove',
            (event) => this.#placeBand(prefix, rangeTo(event)),
            { signal },
        );
        this.#plot.addEventListener(
            'pointerup',
            (event) => changeState(writeSpan(rangeTo(event), prefix)),
            { signal },
        );
        this.#plot.onlostpointercapture = () => {
            dragging.abort();
            this.update();
        };
    }

    /** @param {KeyboardEvent} event */
    #press(event) {
        const { start, step } = this.#series;
        const shift = { ArrowLeft: -step, ArrowRight: step }[event.key];
        const range = readSpan(readState(), '');

        if (!shift || event.altKey) {
            return;
        }
        const since = range ? range.since + (event.shiftKey ? 0 : shift) : start;
        changeState(
            writeSpan({ since, until: Math.max((range?.until ?? 0) + shift, since + step) }, ''),
        );
    }
}
