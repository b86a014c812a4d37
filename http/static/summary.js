// What an answer is of, and how good it is: the header lines of the CLI.
import { div, span } from './dom.js';
import { formatAmount, formatCount, formatNames, formatPercent, formatRange } from './format.js';

/** @param {Profile} profile */
function describeProfile({ event, meaning, samples, cores, lost, truncated }) {
    return [
        span('', `${formatCount(samples)} samples of ${event}`),
        meaning !== undefined && span('faint', meaning),
        cores !== null && span('', formatAmount(cores, 'cores')),
        lost > 0 && span('warn', `${formatCount(lost)} lost`),
        truncated > 0 &&
            span('', `${formatPercent((100 * truncated) / samples)} of stacks truncated`),
    ];
}

/**
 * @param {Answer} answer
 * @param {Profile} [profile]
 * @param {string} [side] "Base" or "New"
 */
export function summarize(answer, profile, side) {
    const count = answer.hosts.length;
    const silent = answer.missing_hosts;
    const facts = div(
        'facts',
        side !== undefined && span(`side ${side.toLowerCase()}`, side),
        span('', formatRange(answer.since, answer.until)),
        span('', `${count} ${count === 1 ? 'host' : 'hosts'}`),
        silent.length > 0 && span('warn', `silent: ${formatNames(silent)}`),
        ...(profile ? describeProfile(profile) : []),
    );
    return div('summary', facts, ...answer.notices.map((notice) => div('notice', notice)));
}

/** @param {Profile} profile one of several that an answer has */
export function summarizeProfile(profile) {
    return div('facts part', ...describeProfile(profile));
}

/** @param {FlameAnswer} answer */
export function summarizeFlame(answer) {
    const { base } = answer;
    return base
        ? [summarize(base, base, 'Base'), summarize(answer, answer, 'New')]
        : [summarize(answer, answer)];
}
