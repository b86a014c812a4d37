// The timeline's data: a report by time, in buckets that suit its range.
import { query } from './api.js';
import { suggestEvents, suggestHosts } from './filters.js';
import { keySelectors, stackSelectors, tablesOfEvent, timelineRange } from './selection.js';

/**
 * Moments are in milliseconds.
 * @typedef {object} Series
 * @property {string} title the event, and what it means if that depends on the CPU
 * @property {string} measure "cores", or the unit of a slot's sum
 * @property {number} start of the first slot
 * @property {number} step
 * @property {(number | null)[]} slots null where there is no sample
 */

const BUCKET_SECONDS = [1, 2, 5, 10, 30, 60, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, 86400];
const BUCKETS_MAX = 110;
const AGENT_INTERVAL_MS = 10000;

/** @param {HostsResult} result */
function chooseBucketSeconds({ since, until, hosts }) {
    const intervals = hosts.map((host) => (host.interval_ns ?? 0) / 1e9);
    const least = Math.max(
        (Date.parse(until) - Date.parse(since)) / 1000 / BUCKETS_MAX,
        ...new Set(intervals),
    );

    return BUCKET_SECONDS.find((seconds) => seconds >= least) ?? Math.ceil(least / 86400) * 86400;
}

/** @type {(a: number, b: number) => number} */
const commonDivisor = (a, b) => (b === 0 ? a : commonDivisor(b, a % b));

/**
 * A recording does not tell its interval, and a batch falls whole into the bucket of its start. But
 * cores are time divided by the batch's length.
 * @param {ReportProfile['rows']} rows
 */
function guessInterval(rows) {
    const lengths = rows.map(({ period, cores }) =>
        cores ? Math.round(period / cores / 1e9) * 1000 : AGENT_INTERVAL_MS,
    );
    return lengths.sort((a, b) => a - b)[lengths.length >> 1];
}

/**
 * @param {number[]} moments sorted; only the first may lie between multiples of the interval
 * @param {number} interval
 * @param {number} bucket
 */
function chooseStep(moments, interval, bucket) {
    const regular = moments.slice(moments.length > 2 ? 1 : 0);
    const gaps = regular.slice(1).map((moment, i) => moment - regular[i]);
    const step = gaps.reduce(commonDivisor, interval);

    return gaps.length > 0 && interval > bucket && step % bucket === 0 ? step : bucket;
}

/**
 * @param {ReportResult} result
 * @param {URLSearchParams} state
 * @returns {Series}
 */
export function toSeries(result, state) {
    const [{ event, meaning, unit, cores, rows }] = tablesOfEvent(result.events, state);
    const bucket = Number(result.bucket_ns) / 1e6; // old data may have widened it
    const momentOf = (/** @type {typeof rows[0]} */ row) => Date.parse(row.time ?? '');
    const moments = rows.map(momentOf).sort((a, b) => a - b);
    const step = chooseStep(moments, guessInterval(rows), bucket);
    const last = moments[moments.length - 1];
    const first = Math.min(moments[0], Date.parse(result.since));
    const start = last - Math.ceil((last - first) / step) * step;
    const length = Math.max(Math.ceil((Date.parse(result.until) - start) / step), 1);
    const values = new Map(rows.map((row) => [Math.floor((momentOf(row) - start) / step), row]));
    const slots = Array.from({ length }, (_, i) => {
        const row = values.get(i);
        return row ? (row.cores ?? row.period) : null;
    });

    const title = meaning ? `${event} (${meaning})` : event;
    return { title, measure: cores ? 'cores' : unit, start, step, slots };
}

/** @param {URLSearchParams} state */
export function seriesFlags(state) {
    return {
        ...keySelectors(state, 'host'),
        ...stackSelectors(state),
        ...timelineRange(state),
    };
}

/**
 * Asks for every event, so that the filters can offer them.
 * @param {URLSearchParams} state
 * @param {AbortSignal} signal
 */
export async function loadTimeline(state, signal) {
    /** @type {HostsResult} */
    const fleet = await query({ verb: 'hosts', flags: timelineRange(state) }, signal);
    suggestHosts(fleet.hosts);

    const seconds = chooseBucketSeconds(fleet);
    /** @type {ReportResult} */
    const result = await query(
        { verb: 'report', flags: { ...seriesFlags(state), sort: 'time', bucket: `${seconds}s` } },
        signal,
    );
    suggestEvents(result.events);
    return result;
}
