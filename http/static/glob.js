// Names as the values of selectors, which are comma lists of globs.

/** What selects a name that is not known. */
export const UNKNOWN = '[unknown]';

// These two follow query/compare/diff/match.c.
const UNNAMED = '+[unnamed]';
const CLONE_SUFFIXES = ['', '.constprop.*', '.isra.*', '.llvm.*', '.lto_priv.*', ' \\[clone *'];

/**
 * The value that selects this name alone: operator* is not every operator.
 * @param {string} name
 */
export function exactGlob(name) {
    return name.replace(/[\\*?,[\]{}]|^[ \t\n\f\r]|[ \t\n\f\r]$/g, '\\$&');
}

/**
 * The value that selects what a row of `pfleet diff` stands for: a function with any of the suffixes
 * that compilers give their copies of it, or all of a binary's functions that have no name.
 * @param {string} name
 */
export function comparedFunctionGlob(name) {
    if (name.endsWith(UNNAMED)) {
        return `${exactGlob(name.slice(0, -UNNAMED.length))}+0x*`;
    }
    return CLONE_SUFFIXES.map((suffix) => exactGlob(name) + suffix).join();
}

/**
 * A host's labels, each as it is shown and as the value that selects it.
 * @param {HostRow} host
 */
export function labelsOf({ labels }) {
    return Object.entries(labels).map(([key, value]) => ({
        text: `${key}=${value ?? ''}`,
        glob: `${key}=${exactGlob(value ?? '')}`,
    }));
}
