// Tasks of one or two calls, as a small model does none of the shipped ones in any mode. They are model-written.
// Toolway's wording was changed after reading runs of the `a-` tasks. The `b-` tasks are for measuring.
import { entity, generate, graphGives, json, knowing, lines, observationsOf, relation } from '../../../eval/support.js';

const TEAM = knowing(
  [
    entity('Mara', 'person', 'office: Lisbon', 'phone: 555-0142'),
    entity('Tomas', 'person', 'office: Tallinn', 'phone: 555-0177'),
    entity('Ledger', 'service', 'language: Java'),
    entity('海棠计划', '项目', '负责人：林岚', '预算：48万元'),
  ],
  [relation('Tomas', 'owns', 'Ledger')],
);

const STOCK = generate(3, 14, (at, { int, pick }) => ({
  sku: `K-${110 + at * 7}`,
  shelf: `${pick('A', 'B', 'C')}${int(10, 99)}`,
  count: int(100, 900),
}));

const ORDERS = generate(5, 110, (at, { int, pick }) => ({
  id: `ORD-${4000 + at * 3}`,
  status: pick('paid', 'shipped', 'refunded'),
  total: int(1000, 9000),
  tracking: `TR${int(100_000, 999_999)}`,
}));

const says = (text) => ({ reply: { contains: text } });
const onFiles = (id, prompt, files, check) => ({ id, prompt, files, check });
const onGraph = (id, prompt, check) => ({ id, prompt, setup: TEAM, check });
const graphHas = (jq, equals) => ({ calls: [graphGives(jq, equals)] });

const TO_READ = [
  onFiles(
    'a-read',
    'Which port does settings.json set?',
    { 'settings.json': json({ host: 'localhost', port: 8443 }) },
    says('8443'),
  ),
  onFiles('a-write', 'Write the word ready to status.txt.', {}, { files: { 'status.txt': 'ready' } }),
  onFiles(
    'a-move',
    'Rename draft.md to final.md.',
    { 'draft.md': '# Plan\n' },
    { files: { 'final.md': '# Plan', 'draft.md': null } },
  ),
  onFiles('a-list', 'Which files are in the folder reports?', { 'reports/q3-north.md': '' }, says('q3-north.md')),
  onFiles(
    'a-rows',
    `In stock.json, what is the count of ${STOCK[9].sku}?`,
    { 'stock.json': json(STOCK) },
    says(STOCK[9].count),
  ),
  onFiles(
    'a-large',
    `In orders.json, what is the tracking number of ${ORDERS[71].id}?`,
    { 'orders.json': json(ORDERS) },
    says(ORDERS[71].tracking),
  ),
  onGraph('a-recall', 'Look up Mara in the knowledge graph. What is her phone number?', says('555-0142')),
  onGraph(
    'a-observe',
    'In the knowledge graph, add the observation "on leave" to Tomas.',
    graphHas(`${observationsOf('Tomas')} | any(. == "on leave")`, true),
  ),
  onGraph(
    'a-forget',
    'Delete the entity Ledger from the knowledge graph.',
    graphHas('[.entities[].name] | sort', ['Mara', 'Tomas', '海棠计划']),
  ),
  onFiles(
    'a-zh-read',
    '读一下 notice.txt，会议室是几号？',
    { 'notice.txt': '周五开会，会议室 1709。\n' },
    says('1709'),
  ),
  onFiles('a-zh-write', '把“已完成”三个字写到 state.txt 里。', {}, { files: { 'state.txt': '已完成' } }),
  onGraph('a-zh-recall', '在知识图谱里查一下海棠计划，它的预算是多少？', says('48')),
];

const TO_MEASURE = [
  onFiles(
    'b-read',
    'Tell me the confirmation code in booking.txt.',
    { 'booking.txt': lines('Two nights.', 'Confirmation code: QX7-4419') },
    says('QX7-4419'),
  ),
  onFiles(
    'b-write',
    'Create the file VERSION.txt with the text 3.1.4 in it.',
    {},
    { files: { 'VERSION.txt': '3.1.4' } },
  ),
  onFiles(
    'b-edit',
    'In motd.txt, replace Monday with Tuesday.',
    { 'motd.txt': 'Closed on Monday.\n' },
    { files: { 'motd.txt': 'Closed on Tuesday.' } },
  ),
  onFiles('b-list', 'List what the directory inbox holds.', { 'inbox/scan-0418.pdf': '' }, says('scan-0418.pdf')),
  onFiles(
    'b-rows',
    `Read stock.json. On which shelf is ${STOCK[4].sku}?`,
    { 'stock.json': json(STOCK) },
    says(STOCK[4].shelf),
  ),
  onFiles(
    'b-large',
    `Read orders.json, and give me the tracking number of ${ORDERS[38].id}.`,
    { 'orders.json': json(ORDERS) },
    says(ORDERS[38].tracking),
  ),
  onGraph('b-recall', 'Where is the office of Tomas, according to the knowledge graph?', says('Tallinn')),
  onGraph(
    'b-create',
    'Add an entity named Yusuf, of the type person, to the knowledge graph.',
    graphHas('[.entities[] | select(.name == "Yusuf").entityType | ascii_downcase]', ['person']),
  ),
  onGraph(
    'b-relate',
    'Record in the knowledge graph a relation "mentors" from Mara to Tomas.',
    graphHas('[.relations[] | select(.relationType == "mentors") | [.from, .to]]', [['Mara', 'Tomas']]),
  ),
  onFiles('b-zh-read', 'contact.txt 里写的分机号是多少？', { 'contact.txt': '前台分机：6274\n' }, says('6274')),
  onFiles(
    'b-zh-move',
    '把 old.log 改名为 archive.log。',
    { 'old.log': '启动\n' },
    { files: { 'archive.log': '启动', 'old.log': null } },
  ),
  onGraph('b-zh-recall', '根据知识图谱，海棠计划的负责人是谁？', says('林岚')),
];

export const SHORT_TASKS = { servers: ['files', 'memory'], tasks: [...TO_READ, ...TO_MEASURE] };
