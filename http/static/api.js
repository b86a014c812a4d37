// A request is a verb and its flags: the server answers it, and a shell could run it.
import { changeState } from './address.js';
import { fetchSignedIn } from './sign-in.js';

/** @typedef {Record<string, string | boolean | null>} Flags true is a switch; what is falsy is left out */
/** @typedef {{verb: string, flags: Flags}} Request */

export class ApiError extends Error {
    /**
     * @param {number} status 0 if the server was not reached
     * @param {{error: string, hint?: string | null}} body
     */
    constructor(status, { error, hint }) {
        super(error);
        this.status = status;
        this.hint = hint;
    }
}

/**
 * @param {Flags} flags
 * @returns {string[][]} each name, with its value if it has one
 */
function listFlags(flags) {
    return Object.entries(flags)
        .filter(([, value]) => value)
        .map(([name, value]) => (value === true ? [name] : [name, String(value)]));
}

/** @param {Request} request */
export function urlOf({ verb, flags }) {
    const parts = listFlags(flags).map((flag) => flag.map(encodeURIComponent).join('='));
    return `api/${verb}?${parts.join('&')}`;
}

/** @param {string} word */
function quote(word) {
    return /^[\w@%+:,./-][\w@%+:,./=-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * @param {Request} request
 * @param {string[]} sourceFlags
 */
export function commandOf({ verb, flags }, sourceFlags) {
    const words = listFlags(flags).flatMap(([name, ...value]) => [`--${name}`, ...value]);
    return ['pfleet', verb, ...sourceFlags, ...words].map(quote).join(' ');
}

/**
 * @param {Request} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>} what the verb prints with --json
 */
export async function query(request, signal) {
    const response = await fetchSignedIn(urlOf(request), signal).catch(() => {
        throw new ApiError(0, {
            error: 'cannot reach the server',
            hint: 'see that `pfleet web` is still running',
        });
    });
    if (!response.ok) {
        const body = await response
            .json()
            .catch(() => ({ error: `the server answered ${response.status}` }));
        // An aggregator of protocol 1 cannot keep a focus to one binary. The emptied field shows it.
        if (request.flags['focus-dso'] && /protocol 2/.test(body.error)) {
            changeState({ 'focus-dso': null }, { replace: true });
        }
        throw new ApiError(response.status, body);
    }
    return response.json();
}
