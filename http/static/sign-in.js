// Requests that carry the server's token, and the page that asks for it. The token is kept in
// localStorage, which unlike a cookie belongs to one port.
import { div, element, fill } from './dom.js';

const STORAGE_KEY = 'pfleet-token';

/** @type {Promise<void> | null} the sign-in that all refused requests wait for */
let signingIn = null;
let unstoredToken = '';

// A browser that is set to keep no site data throws. It then signs in again for each page.
function readToken() {
    try {
        return localStorage.getItem(STORAGE_KEY) ?? '';
    } catch {
        return unstoredToken;
    }
}

/** @param {string} accepted */
function keepToken(accepted) {
    try {
        localStorage.setItem(STORAGE_KEY, accepted);
    } catch {
        unstoredToken = accepted;
    }
}

/**
 * The header is not Authorization, which a proxy in between may need for itself.
 * @param {string | URL} url
 * @param {string} offered
 * @param {AbortSignal} [signal]
 */
function fetchWith(url, offered, signal) {
    const headers = { 'Pfleet-Token': encodeURIComponent(offered) };
    return fetch(url, { headers, signal });
}

/**
 * Keeps the token if the server accepts it.
 * @param {string} offered
 * @returns {Promise<string | null>} why it was not kept
 */
async function tryToken(offered) {
    const response = await fetchWith(new URL('api/source', import.meta.url), offered).catch(
        () => null,
    );
    if (response?.ok) {
        keepToken(offered);
        return null;
    }
    return response?.status === 401
        ? 'That is not this server’s token.'
        : 'The server does not answer. See that pfleet web is still running.';
}

/** Signs in with the address's ?token=, and takes that out so that a copied link is safe to share. */
export async function takeTokenFromAddress() {
    const url = new URL(location.href);
    const offered = url.searchParams.get('token');

    if (offered !== null) {
        url.searchParams.delete('token');
        history.replaceState(null, '', url);
        await tryToken(offered);
    }
}

function signInForm() {
    const input = element('input', {
        type: 'password',
        ariaLabel: 'Token',
        placeholder: 'Token, or the address that holds it',
        autocomplete: 'current-password',
        required: true,
    });
    const problem = element('div', { className: 'problem', role: 'alert' });
    const form = element(
        'form',
        { className: 'sign-in card' },
        element('h1', {}, 'Sign in to pfleet'),
        div(
            'faint',
            element('code', {}, 'pfleet web'),
            ' prints an address with a new token each time that it starts, unless it was given ' +
                'a token file. Whoever started it has the token.',
        ),
        div('toolbar', input, element('button', {}, 'Sign in')),
        problem,
    );
    return { form, input, problem };
}

/** Shows the form in place of the page, whose address stays as it is, until a token is accepted. */
async function signIn() {
    const { form, input, problem } = signInForm();
    const listening = new AbortController();

    document.body.append(form);
    input.focus();
    await new Promise((done) => {
        form.onsubmit = async (event) => {
            event.preventDefault();
            const refusal = await tryToken(input.value.trim().replace(/^.*token=|[&#].*$/g, ''));
            fill(problem, refusal);
            return refusal ? input.select() : done(null);
        };
        // Another tab may sign in first, as when the printed address is opened there.
        addEventListener('storage', done, { signal: listening.signal });
    });
    listening.abort();
    form.remove();
}

/**
 * As fetch(), but while the server refuses the token, it has the user sign in and asks again.
 * @param {string} url
 * @param {AbortSignal} [signal]
 */
export async function fetchSignedIn(url, signal) {
    for (;;) {
        const offered = readToken();
        const response = await fetchWith(url, offered, signal);

        if (response.status !== 401) {
            return response;
        }
        if (offered === readToken()) {
            signingIn ??= signIn().finally(() => (signingIn = null));
            await signingIn;
        }
    }
}
