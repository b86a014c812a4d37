// A page's state, kept in the fragment of its URL so that links, Back and Forward work.

/** @typedef {Record<string, string | string[] | null>} Changes null and "" remove a key */

export function readState() {
    return new URLSearchParams(location.hash.slice(1));
}

/**
 * The link to the present state with these changes.
 * @param {Changes} changes
 */
export function linkTo(changes) {
    const state = readState();
    for (const [key, values] of Object.entries(changes)) {
        state.delete(key);
        [values || []].flat().forEach((value) => state.append(key, value));
    }
    return `#${state.toString().replace(/%3A|%2F/g, decodeURIComponent)}`;
}

/**
 * The window's "hashchange" follows.
 * @param {Changes} changes
 * @param {{replace?: boolean}} [options] `replace` leaves no step in the history
 */
export function changeState(changes, { replace = false } = {}) {
    location[replace ? 'replace' : 'assign'](linkTo(changes));
}
