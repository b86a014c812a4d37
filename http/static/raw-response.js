// Shows what /metrics or /api sends to a browser, whose address bar cannot send the token.
import { byId, fill } from './dom.js';
import { fetchSignedIn, takeTokenFromAddress } from './sign-in.js';

await takeTokenFromAddress();
const response = await fetchSignedIn(location.href);
fill(byId('response'), await response.text());
