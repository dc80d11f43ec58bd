// What the router needs of search, in one module so that it loads at the first prompt and not before.

export { isDeprecated } from './corpus.js';
export { impliedSteps } from './text/query.js';
export { hasCodeWords, isAboutCode, isTalk } from './text/talk.js';
