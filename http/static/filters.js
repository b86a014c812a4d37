// The selectors at the top of the page, with suggestions from the data.
import { readState } from './address.js';
import { choiceField, setOptions, textField } from './controls.js';
import { element } from './dom.js';
import { exactGlob, labelsOf, UNKNOWN } from './glob.js';
import { keyTitle, selectableKeys } from './keys.js';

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

/**
 * The filters that are always shown, each with its placeholder. The others come from a menu.
 * @type {Record<string, string>}
 */
const COMMON_FILTERS = {
    host: 'web*',
    label: 'key=value',
    'cpu-model': 'any',
    comm: 'any',
    service: 'any',
    language: 'any',
};

const hostList = element('datalist', { id: 'host-list' });
const labelList = element('datalist', { id: 'label-list' });
const modelList = element('datalist', { id: 'cpu-model-list' });
const eventField = choiceField('Event', 'event', { '': 'default' });

const keyFilters = selectableKeys('host', 'process', 'code').map(({ name, selector }) => ({
    selector,
    title: keyTitle(name),
    field: textField(keyTitle(name), selector, COMMON_FILTERS[selector] ?? 'any'),
}));

/** The filters that the user has added from the menu, and that may still be empty. */
const added = new Set();

/**
 * A filter that narrows the views must never be hidden.
 * @param {URLSearchParams} state
 */
export function showActiveFilters(state) {
    for (const { selector, field } of keyFilters) {
        field.hidden = !(selector in COMMON_FILTERS || state.has(selector) || added.has(selector));
    }
}

function addFilterMenu() {
    const others = keyFilters.filter(({ selector }) => !(selector in COMMON_FILTERS));
    const options = others.map(({ selector, title }) => new Option(title, selector));
    const menu = element(
        'select',
        { ariaLabel: 'Add a filter' },
        new Option('Add a filter', ''),
        ...options,
    );

    menu.onchange = () => {
        const chosen = others.find(({ selector }) => selector === menu.value);
        added.add(menu.value);
        menu.value = '';
        showActiveFilters(readState());
        chosen?.field.querySelector('input')?.focus();
    };
    return menu;
}

export const filters = [
    ...keyFilters.map(({ field }) => field),
    textField('Focus', 'focus', 'function', { dependents: { 'focus-dso': null } }),
    textField('In binary', 'focus-dso', 'any'),
    eventField,
    choiceField('Range', 'from', RANGES, NO_SPANS),
    addFilterMenu(),
    element('span', { hidden: true }, hostList, labelList, modelList),
];

/** @param {string[]} values */
function optionsOf(values) {
    return [...new Set(values)].sort().map((value) => new Option(value, value));
}

/** @param {HostRow[]} hosts */
export function suggestHosts(hosts) {
    const labels = hosts.flatMap(labelsOf).map(({ glob }) => glob);

    setOptions(hostList, optionsOf(hosts.map(({ host }) => exactGlob(host))));
    setOptions(labelList, optionsOf(labels));
    setOptions(modelList, optionsOf(hosts.map((host) => exactGlob(host.cpu_model ?? UNKNOWN))));
}

/** @param {Profile[]} profiles */
export function suggestEvents(profiles) {
    const events = new Set(profiles.map(({ event }) => event));
    const options = [...events].map((event) => new Option(event, event));
    setOptions(/** @type {Element} */ (eventField.lastElementChild), options);
}
