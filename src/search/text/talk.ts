// Ways of asking for words alone. Such a message often has a tool's words too: "How does git rebase work?"

import { PRODUCT } from './query.js';

const ENGLISH = [
  // Asks for knowledge or an opinion.
  /\b(?:explain|define|teach me|help me understand|tell me about|what do you think|any (?:advice|tips|ideas))\b/,
  /\b(?:difference between|pros and cons|trade-?offs?|best practices?|is it (?:better|true|ok|bad))\b/,
  /^(?:what(?: is|'s| are) (?:an? |\w+\?)|what does .* mean|how (?:does|do) (?!i |we ).* work|why (?:do|does|is|are) (?!th(?:is|at) |it |nothing ))/,
  /^(?:how (?:would|should|can) (?:you|i|one)|(?:when|what|which \w+) should (?:i|we|you)|should (?:i|we)|who (?:was|invented))\b/,
  // Asks for a text.
  /^(?:write|draft|compose|give|tell|suggest)(?: me)? (?:an?|some|\w+) (?:\w+ ){0,2}(?:poem|haiku|story|joke|essay|letter|toast|function|class|regex|example|name|idea)s?\b/,
  /^(?:rewrite|rephrase|reword|translate|proofread|refactor|simplify|prove|brainstorm)\b/,
  // Is about the conversation.
  /^(?:thanks?|thank you|ok(?:ay)?|yes|yeah|no|nope|sure|great|hi|hello|good (?:morning|evening|night)|never ?mind|sorry)\b.{0,25}$/,
  /\b(?:are you sure|you (?:just )?said|we (?:just )?discussed|i meant|your (?:last )?answer|looks good|make (?:it|that) (?:short|long|simpl)er)\b/,
];

const CHINESE = [
  /解释|讲讲|讲一?下|介绍一?下|(?<!为)什么是|是什么意思|原理|区别|优缺点|利弊|最佳实践|你觉得|你认为|举个?例|(?:怎么|如何)(?:工作|理解|设计|实现)|哪个更|应该怎么|该不该/,
  /(?:写|编|讲|起|想)一?[个首篇段几].{0,12}(?:诗|故事|笑话|文案|名字|函数|算法|正则|排序)|翻译成|润色|改得.{1,6}一?点/,
  /^(?:谢谢|多谢|好的?|嗯|对|不对|不是|没问题|你好|您好|早上好|算了|继续|可以).{0,10}$|你确定|刚才[说聊]|再(?:简短|简单|详细)一?点/,
];

/** Points at something outside the conversation, which only a tool can reach. */
const OWN =
  /\b(?:my|our|th(?:is|e) (?:page|site|repo|project|build|file|folder))\b|https?:|我们?的|这个(?:页面|网站|项目|仓库|文件)/;
const QUOTED = /"[^"]*"|“[^”]*”|「[^」]*」/g;

/** Whether a message, by its form, probably wants an answer and no action. */
export function isTalk(message: string): boolean {
  const text = message
    .trim()
    .toLowerCase()
    .replace(QUOTED, 'it')
    .replaceAll('’', "'")
    .replace(/^(?:please|(?:can|could|would) you(?: please)?) /, '');
  return !OWN.test(text) && [...ENGLISH, ...CHINESE].some((form) => form.test(text));
}

/** An error as a compiler or runtime prints it, or the name of a source file. */
const CODE =
  /\b[A-Z]\w*(?:Error|Exception)\b|\b(?:Traceback|panic:|error\[)|^\s+at .*:\d|\.(?:[jt]sx?|py|go|rs|java|kt|rb|cs|c|cpp|h|php|swift|vue)\b/m;
const NO_FILE = new RegExp(String.raw`\b${PRODUCT}|https?:\S+`, 'gi');

/** Whether a message, by its form, is probably about the code that is open. */
export const isAboutCode = (message: string): boolean => CODE.test(message.replace(NO_FILE, ''));

const CODE_WORDS =
  /\b(?:function|method|class|variable|struct|enum|interface|component|hook|prop|import|module|loop|regex|refactor|compile|async|null|undefined|docstring|unit test|codebase|(?:this|the) code)s?\b|函数|方法|变量|组件|模块|循环|递归|注释|注解|重构|编译|单测|单元测试|逻辑|写法|[段行个]代码/;

/** A weaker sign of the same, for where no model can tell. */
export const hasCodeWords = (message: string): boolean => CODE_WORDS.test(message);
