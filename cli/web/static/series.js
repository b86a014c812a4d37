// The timeline's data: a report by time, in buckets that suit its range.
import { ask } from './api.js';
import { suggestEvents, suggestHosts } from './filters.js';
import { chosenEvent, pick, timelineRange } from './selection.js';

/**
 * Moments are in milliseconds.
 * @typedef {object} Series
 * @property {string} event
 * @property {string} measure "cores", or the unit of a slot's sum
 * @property {number} start of the first slot
 * @property {number} step
 * @property {(number | null)[]} slots null where there is no sample
 */

const BUCKET_SECONDS = [1, 2, 5, 10, 30, 60, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, 86400];
const BUCKETS_MAX = 110;
const AGENT_INTERVAL_MS = 10000;

/** @param {HostsAnswer} answer */
function chooseBucketSeconds({ since, until, hosts }) {
    const intervals = hosts.map((host) => (host.interval_ns ?? 0) / 1e9);
    const least = Math.max(
        (Date.parse(until) - Date.parse(since)) / 1000 / BUCKETS_MAX,
        ...new Set(intervals),
    );

    return BUCKET_SECONDS.find((seconds) => seconds >= least) ?? Math.ceil(least / 86400) * 86400;
}

/**
 * @param {ReportAnswer} answer
 * @param {ReportProfile} profile
 * @returns {Series}
 */
function toSeries(answer, { event, unit, cores, rows }) {
    const bucket = Number(answer.bucket_ns) / 1e6; // old data may have widened it
    const values = new Map(rows.map((row) => [Date.parse(row.time ?? ''), row]));
    const moments = [...values.keys()].sort((a, b) => a - b);
    // A recording does not tell its interval, and a batch falls whole into the bucket of its start.
    const gaps = moments.slice(1).map((moment, i) => moment - moments[i]);
    const isSparse = gaps.length > 0 && gaps.every((gap) => gap % AGENT_INTERVAL_MS === 0);
    const step = isSparse ? Math.max(bucket, AGENT_INTERVAL_MS) : bucket;
    const start =
        moments[0] - Math.max(Math.ceil((moments[0] - Date.parse(answer.since)) / step), 0) * step;
    const length = Math.max(Math.ceil((Date.parse(answer.until) - start) / step), 1);
    const slots = Array.from({ length }, (_, i) => {
        const row = values.get(start + i * step);
        return row ? (row.cores ?? row.period) : null;
    });

    return { event, measure: cores ? 'cores' : unit, start, step, slots };
}

/** @param {URLSearchParams} state */
export function seriesFlags(state) {
    return { ...pick(state, 'host', 'label', 'comm', 'focus'), ...timelineRange(state) };
}

/**
 * Asks for every event, so that the filters can offer them. Null if there are no samples.
 * @param {URLSearchParams} state
 * @param {AbortSignal} signal
 */
export async function loadSeries(state, signal) {
    /** @type {HostsAnswer} */
    const fleet = await ask({ verb: 'hosts', flags: timelineRange(state) }, signal);
    suggestHosts(fleet.hosts);

    const seconds = chooseBucketSeconds(fleet);
    /** @type {ReportAnswer} */
    const answer = await ask(
        { verb: 'report', flags: { ...seriesFlags(state), sort: 'time', bucket: `${seconds}s` } },
        signal,
    );
    suggestEvents(answer.events);

    const profile = chosenEvent(answer.events, state);
    return profile?.rows.length ? toSeries(answer, profile) : null;
}
