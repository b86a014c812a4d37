// The sort keys, from the server's own table, so that a new key appears here by itself.
import { source } from './source.js';

/**
 * Where the CLI's heading is perf's term, the page has a plainer one.
 * @type {Record<string, string>}
 */
const TITLES = {
    cpu_model: 'Processor',
    dso: 'Binary',
    'label.K': 'Label',
    srcline: 'Line',
    sym: 'Function',
};

/** @param {string} name */
export function findKey(name) {
    return source.keys.find((key) => key.name === name);
}

/** @param {string} name */
export function keyTitle(name) {
    return TITLES[name] ?? findKey(name)?.heading ?? name;
}

/**
 * The keys that have a selector, and whose values belong to one of these scopes.
 * @param {KeyScope[]} scopes
 */
export function selectableKeys(...scopes) {
    return source.keys.flatMap(({ name, scope, selector }) =>
        selector !== null && scopes.includes(scope) ? [{ name, selector }] : [],
    );
}

/**
 * The choices of a menu that groups by one key of these scopes.
 * @param {KeyScope[]} scopes
 * @param {string} first the key whose choice is the default
 * @returns {Record<string, string>}
 */
export function keyChoices(scopes, first) {
    // A label needs its name too, which a menu cannot ask for.
    const others = selectableKeys(...scopes).filter(
        ({ name }) => name !== first && name !== 'label.K',
    );
    return Object.fromEntries([
        ['', keyTitle(first).toLowerCase()],
        ...others.map(({ name }) => [name, keyTitle(name).toLowerCase()]),
    ]);
}
