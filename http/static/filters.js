// The selectors at the top of the page, with suggestions from the data.
import { choiceField, offer, textField } from './controls.js';
import { element } from './dom.js';
import { exactGlob, labelsOf, UNKNOWN } from './glob.js';

const RANGES = {
    '': 'default',
    '5m': 'last 5 minutes',
    '15m': 'last 15 minutes',
    '1h': 'last hour',
    '6h': 'last 6 hours',
    '24h': 'last 24 hours',
    '7d': 'last 7 days',
    '30d': 'last 30 days',
};
const NO_SPANS = { to: null, since: null, until: null, 'base-since': null, 'base-until': null };

const hostList = element('datalist', { id: 'host-list' });
const labelList = element('datalist', { id: 'label-list' });
const modelList = element('datalist', { id: 'cpu-model-list' });
const eventField = choiceField('Event', 'event', { '': 'default' });

export const filters = [
    textField('Host', 'host', 'web*'),
    textField('Label', 'label', 'key=value'),
    textField('Processor', 'cpu-model', 'any'),
    textField('Command', 'comm', 'any'),
    textField('Focus', 'focus', 'function', { dependents: { 'focus-dso': null } }),
    textField('In binary', 'focus-dso', 'any'),
    eventField,
    choiceField('Range', 'from', RANGES, NO_SPANS),
    element('span', { hidden: true }, hostList, labelList, modelList),
];

/** @param {string[]} values */
function optionsOf(values) {
    return [...new Set(values)].sort().map((value) => new Option(value, value));
}

/** @param {HostRow[]} hosts */
export function suggestHosts(hosts) {
    const labels = hosts.flatMap(labelsOf).map(({ glob }) => glob);

    offer(hostList, optionsOf(hosts.map(({ host }) => exactGlob(host))));
    offer(labelList, optionsOf(labels));
    offer(modelList, optionsOf(hosts.map((host) => exactGlob(host.cpu_model ?? UNKNOWN))));
}

/** @param {Profile[]} profiles */
export function suggestEvents(profiles) {
    const events = new Set(profiles.map(({ event }) => event));
    const options = [...events].map((event) => new Option(event, event));
    offer(/** @type {Element} */ (eventField.lastElementChild), options);
}
