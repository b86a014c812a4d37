// What the server reads, and the sort keys that it knows. Modules that import this one start only
// once the user has signed in.
import { query } from './api.js';
import { takeTokenFromAddress } from './sign-in.js';

await takeTokenFromAddress();

/** @type {SourceInfo} */
export const source = await query({ verb: 'source', flags: {} });
