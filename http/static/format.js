// Numbers and times for people. Times are in the browser's zone.

export const PER_HOST = ' per host';

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const precise = new Intl.NumberFormat('en', {
    minimumSignificantDigits: 3,
    maximumSignificantDigits: 3,
});

/** @param {number} count 966, 12.3K, 71.8B */
export function formatCount(count) {
    return compact.format(count);
}

/** @param {number} value 0.00123, 1.50, 175, 12.3K */
export function formatNumber(value) {
    return value === 0 || Math.abs(value) >= 1000 ? compact.format(value) : precise.format(value);
}

/** @param {number} percent what is not nothing never reads as 0 */
export function formatPercent(percent) {
    return percent > 0 && percent < 0.005 ? '<0.01%' : `${percent.toFixed(2)}%`;
}

/** @param {number} ns */
export function formatDuration(ns) {
    const step = Math.min(Math.max(Math.floor(Math.log10(Math.abs(ns)) / 3), 0), 3);
    return `${formatNumber(ns / 1000 ** step)} ${['ns', 'µs', 'ms', 's'][step]}`;
}

/**
 * @param {number} value
 * @param {string} unit "cores", "ns", "count/s per host", …
 * @returns {string}
 */
export function formatAmount(value, unit) {
    if (unit.endsWith(PER_HOST)) {
        return formatAmount(value, unit.slice(0, -PER_HOST.length)) + PER_HOST;
    }
    if (unit === 'ns') {
        return formatDuration(value);
    }
    const number = unit === 'count' ? formatCount(value) : formatNumber(value);
    return `${number} ${unit.replace(/^count\b/, '')}`.replace(' /', '/').trim();
}

/**
 * "+12.0%", "×3.10", "new" or "gone"
 * @param {number} base
 * @param {number} now
 */
export function formatChange(base, now) {
    if (base === 0 || now === 0) {
        return base === now ? '' : base === 0 ? 'new' : 'gone';
    }
    const ratio = now / base;
    const percent = Math.abs(100 * ratio - 100).toFixed(1);
    return ratio >= 2 ? `×${formatNumber(ratio)}` : `${ratio < 1 ? '−' : '+'}${percent}%`;
}

/**
 * The least growth that would have been significant: "+8.8%", "×2.50" or "nothing".
 * @param {number | null} ratio
 */
export function formatDetectable(ratio) {
    return ratio === null ? 'nothing' : formatChange(1, ratio);
}

/**
 * "2026-12-25 13:00:05"
 * @param {string | number} moment
 */
export function formatMoment(moment) {
    return new Date(moment).toLocaleString('sv-SE');
}

/**
 * "2026-12-25 13:00:00 to 14:00:00 UTC"
 * @param {string | number} since
 * @param {string | number} until
 */
export function formatRange(since, until) {
    const start = formatMoment(since);
    const end = new Date(until).toLocaleString('sv-SE', { dateStyle: 'short', timeStyle: 'long' });
    return `${start} to ${end.replace(start.slice(0, '2026-12-25 '.length), '')}`;
}

/**
 * "a, b, c, d and 4 more"
 * @param {string[]} names
 */
export function formatNames(names) {
    const shown = names.slice(0, 4);
    const rest = names.length - shown.length;
    return shown.join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}
