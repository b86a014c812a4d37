// Shows what /metrics or /api answers to a browser, whose address bar cannot send the token.
import { byId, fill } from './dom.js';
import { fetchSignedIn, takeTokenFromAddress } from './sign-in.js';

await takeTokenFromAddress();
const answer = await fetchSignedIn(location.href);
fill(byId('answer'), await answer.text());
