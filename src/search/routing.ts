// What the router needs of search, in one module so that it loads at the first prompt and not before.

import { memoize } from '../base/memo.js';
import * as corpus from './corpus.js';

export { impliedSteps } from './text/query.js';
export { hasCodeWords, isAboutCode, isTalk } from './text/talk.js';

/** The router asks this of every tool at every prompt, and a catalog's tools never change. */
export const isDeprecated = memoize(corpus.isDeprecated);
