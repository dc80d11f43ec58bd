// Requests as people put them, for the embedding model to compare a request with. It finds two ways of asking for one
// thing far more alike than a request and a tool's description. They are model-written.

/** Under each need, as a tool would put it, are ways to ask for it. */
const NEEDS = `
git status and diff of unstaged changes
 What have I changed so far? | Is my working copy clean? | Any loose edits in the repo? | Let me see my modifications | Did I leave work unfinished in this checkout? | 我动过哪些代码 | 本地有没有改动没入库 | 看看我的修改内容
git log of commits
 What happened in the repo recently? | Who worked on this code last month? | Show the project's history | When did that fix go in? | 最近有哪些提交 | 这几天代码都是谁写的 | 看下版本历史
git diff between branches
 How does my branch differ from master? | What is in develop that isn't in the release? | Compare this with the last tag | 这两个分支有什么不同 | 跟主分支比改了多少
git show a commit
 What did commit 9f3e2c1 do? | Open up that revision | What was in the previous commit? | 那次提交的内容是什么 | 看看 7be41f0 改了什么
git add to the staging area
 Stage these files | Put the tests in the commit as well | Start tracking the new file | 把这几个文件加到暂存区 | 这个也要一起提交
git commit changes
 Commit with the message "update deps" | Check this in | Record my changes in git | Make a checkpoint of the code | 提交代码，备注写“修复问题” | 把改动存个版本
git reset, unstage changes
 Take those files out of the commit | I staged too much | Undo the git add | 取消暂存 | 这些先不要提交，拿出来
git create a new branch
 Branch off for this feature | Let me experiment on a separate line of work | Cut a hotfix branch | 开个新分支做实验 | 从主干分出去单独改
git checkout, switch branch
 Get me onto master | Hop over to the feature branch | Return to the branch I was on | 切到开发分支 | 回到 main 上
git list branches
 Which branch is this? | Are we on master? | What branches exist? | 当前在哪个分支 | 现在是不是在主干上
create entities and add observations in the memory knowledge graph
 Remember my birthday is in June | For later: I'm allergic to nuts | My wife's name is Eva, keep that | Save this fact about me | Make a note that we deploy on Fridays | You should know that I live in Oslo | 记住我喜欢喝茶 | 我儿子今年六岁，你记着 | 帮我把这条信息存下来，以后要用
search nodes in the memory knowledge graph
 What's my favourite colour again? | Did I ever mention my address? | What have you stored about this client? | Look through your notes for that | What did we decide last time? | 我以前跟你说过什么 | 你还记得我住哪儿吗 | 你有没有关于这个人的记录
delete observations from the memory knowledge graph
 Forget what I said about my job | Erase what you know about him | That's out of date, drop it from your memory | She has left, correct your records | 把关于我的信息忘了 | 这条记忆不对了，删掉 | 他已经离职了，改一下你记的
select query on the SQL database
 How many orders came in last week? | Which products sell best? | List the customers who haven't paid | What was our revenue per month? | Look that user up in the db | 上个月销售额是多少 | 哪些用户下单最多 | 查一下有没有重复的记录
list tables in the SQL database
 What data do we have in there? | Give me a tour of the database | Which tables exist? | 数据库里存了些什么 | 有哪几张表
describe table schema
 What fields does a user have? | Is there an email column? | What type is that column? | 这张表的结构是怎样的 | 表里有没有这个字段
update, insert or delete query on the SQL database
 Mark that order as cancelled | Add a row for the new supplier | Clear the old sessions out of the table | Raise all prices by ten percent | 把这条记录删了 | 往表里插一条数据 | 把他的状态改成已激活
create table in the SQL database
 Set up a table for reviews | I need to keep bookings in the db, with a date and a name | 建一张表存日志 | 数据库里加个放会员的表
read text file
 What does the config file say? | Open my notes | Check the value in the json file | 这个文件里写的什么 | 打开配置文件看看
write file
 Save that as a document | Put this summary on my disk | Dump the list into a file | 把这些内容保存下来 | 整理成文档存到本地
edit file
 Change the port in the yaml file | Correct that line in the script | Add an entry to the txt file | 把配置文件里的值改一下 | 文件里这句话换掉
move or rename file
 Give that file a better name | Put the photos in the archive | Tidy these into a subfolder | 给文件改个名 | 把它挪到别的目录
search files by name
 Where is my passport scan? | Are there any spreadsheets on this machine? | I lost the contract, find it | 我的简历存哪儿了 | 电脑里有没有这个文档
list directory
 What's in Documents? | Show what I downloaded | What is lying in that folder? | 下载目录里有什么 | 这个文件夹下都有啥
list directory with file sizes
 Why is my drive full? | Which files are huge? | 磁盘怎么满了 | 什么文件最大
directory tree
 Show me around this codebase | How are the folders arranged? | 项目结构是什么样的 | 代码是怎么分目录的
create directory
 Make a folder for the holiday pictures | I want a new place to keep these files | 建个目录放合同 | 新开一个文件夹
get file info and modified time
 When was this file made? | How big is the zip file? | 这个文件多久没动过了 | 文件是哪天创建的
browser navigate to URL
 Is the site reachable? | Pull up our home page | Try URL and see if it loads | 打开那个网址 | 网站现在能访问吗
browser click an element
 Press the submit button | Try that link and see what happens | Accept the cookies | 点一下那个按钮 | 按下确认看看
browser type text and fill form fields
 Enter my email in the field | Sign in to the site | Search the shop for headphones | 在输入框里填上名字 | 登录这个网站
browser snapshot of the page
 What does the page say? | Which buttons are there? | Describe what is showing in the browser | 页面上显示了什么内容 | 网页上有哪些选项
browser take screenshot of the page
 Snap the screen | I'd like an image of how it renders | Capture that as evidence | 截个图 | 给页面拍张照
browser console messages
 Is the front end crashing? | Any exceptions in the browser? | The page is blank, are there errors? | 前端有没有报错 | 网页打不开，看看什么异常
browser network requests
 What is the page fetching? | Did the API answer? | Which data does the form post to the backend? | 页面调了哪些接口 | 前端给服务器传了什么
browser resize the window
 Check the mobile layout | Try it at tablet width | 看看小屏幕下的样子 | 把窗口调窄
browser upload a file
 Add my photo to the form | Submit this document on the site | 在网页上传附件 | 把照片传上去
search the web
 What's going on in the world today? | Who won last night's match? | What does it cost these days? | Find recent articles on this | 今天有什么大新闻 | 网上怎么评价这款手机 | 查查最新的政策
list message history of a chat channel
 What has the team been saying? | Anything new in the group chat? | 群里今天聊了啥 | 看看同事们的消息
send a message to a chat channel
 Let the team know that we shipped | Tell Dana I'll be late | 跟大家说一声会议取消了 | 通知一下小李
failure logs of the CI build
 Why is the build red? | What broke the pipeline? | 流水线为什么挂了 | 构建没过，看看原因
list calendar events
 What's on tomorrow? | Do I have time on Friday? | 我明天有什么安排 | 下午有没有会
create an issue
 Report this bug to the maintainers | Track that as a task for later | 把这个问题记成工单 | 给他们提个 bug
generate a line, column or bar chart
 Show these numbers as a picture | Visualise the results | Graph our revenue by quarter | I want a figure of this trend for the deck | 把这些数据画出来 | 做张图对比一下 | 各月销量给我出个走势
get an issue
 What is that ticket about? | Read the bug report first | Has that issue been fixed yet? | 看看这个 issue 说的啥 | 这个工单现在什么状态
search issues
 Is this a known bug in that project? | Did somebody already file this? | Are other people hitting the same crash? | 有没有人提过这个问题 | 上游仓库里有类似的反馈吗
update an issue
 Close that ticket as a duplicate | Hand the issue over to Sam | Label it as urgent | 把这个 issue 关了 | 工单转给小王
add a comment to an issue
 Reply on the ticket that it's fixed | Ask the reporter for logs | 在 issue 里回复一下 | 给提问的人留个言
get comments and reviews of a pull request or merge request
 What did the reviewers say? | Address the review feedback on my PR | Has anyone looked at my MR? | 评审意见都有哪些 | 按 PR 上的评论改一下
review and approve a pull request or merge request
 Sign off on that PR | Request changes on it | Looks fine, approve the MR | 这个 PR 给通过 | 帮我批准合并请求
search repositories
 Find an open source library for this | What are the most starred projects for that? | 有没有现成的开源项目 | 找几个热门的仓库参考
resolve library and query its documentation
 Check the current docs before you write it | How does the new version of this framework do it? | Don't rely on what you remember, look the API up | What do the official guides recommend? | 先查文档再写 | 新版本的官方用法是什么 | 别瞎编，查一下这个库的 API
scrape or extract the content of a web page
 Summarise URL | What does this article say? URL | Read that blog post for me | Get the prices from their site | 这个链接讲了什么 URL | 把这篇网页的内容抓下来
research a topic in depth on the web
 Write a report on this market, with sources | Dig into the vendors and compare them thoroughly | 深入调研一下这个行业 | 做个竞品分析，要有出处
browser handle a dialog
 Dismiss that alert | A prompt came up, say yes to it | 弹窗点确定 | 把这个提示框关掉
browser evaluate JavaScript in the page
 Run this in the tab and show me the value | What is in the page's cookies? | 在浏览器里跑一下这段 js | 读一下页面上这个变量
performance trace or audit of a page
 Why does our site load so slowly? | Measure the web vitals | 首屏为什么这么慢 | 测一下网页性能
search pages and documents of the workspace
 Find our onboarding doc | Where did we write up that decision? | 找一下上周的会议纪要 | 知识库里有没有相关文档
read the content of a document
 Read the spec at URL first | What does that wiki page say? | 先看一下这份在线文档 | 文档里是怎么写的
query or search records of a database table in the workspace
 Which tasks on the board are overdue? | Show the rows that are assigned to me | 表格里还有哪些没完成的 | 筛一下我负责的记录
update properties of a page or record
 Mark that card as finished | Push the task's due date back | 把那条任务改成已完成 | 更新一下那一行的状态
list incidents and alerting monitors
 Is production healthy? | Are any alarms going off? | Is there an outage at the moment? | 线上现在有告警吗 | 服务有没有出故障
search logs, traces and metrics of a service
 Why is the API slow in prod today? | Show the errors of that service in the last hour | How high is the CPU on those machines? | 捞一下线上的报错日志 | 看看接口耗时和链路 | 机器内存涨到多少了
mute a host, schedule downtime
 Stop the alerts during maintenance | Nobody should be paged while I restart it | 维护期间先别报警 | 把这台机器的告警屏蔽掉
find flaky tests in CI
 Which tests fail at random? | 哪些测试不稳定
search CRM objects: contacts, companies and deals
 What's in the sales pipeline? | Who is our contact at that customer? | Which opportunities are closing soon? | 这个客户跟进到哪一步了 | 本季度有哪些商机
create CRM objects and engagements
 Add this lead to the CRM | Log my call with the client | 把这个客户录入系统 | 记一条客户跟进记录
search for places around a location on the map
 Any good coffee near the office? | Where's the closest pharmacy? | 附近有什么好吃的 | 周边有没有停车场
directions and distance of a route on the map
 How long does it take to get to the airport? | How far is the hotel from the station? | 从这儿到火车站怎么走 | 开车过去要多久
weather forecast of a city
 Will it rain there this weekend? | Do I need a coat today? | 明天冷不冷 | 出门会不会下雨
`;

/** Messages that words alone answer. */
const TALK = `
Great, thank you | That worked | Sounds good | Please carry on | I don't understand | That's wrong | Try again | Wait, what? | Let's go with the last one | I prefer what you had before | Haha nice | See you tomorrow | Hey, how's it going? | What can you do? | Are you an AI? | Put it more simply | Make it a numbered list | Give me more detail | Sum up our conversation
Why does ice float? | How do vaccines work? | Who painted the Mona Lisa? | When did the Second World War end? | What's the tallest mountain? | How many feet are in a mile? | What is 15% of 80? | Solve this equation | What does this word mean? | Tell me about ancient Egypt
What is a hash table? | How does HTTPS keep things secret? | How do browsers render a page? | Is Java compiled or interpreted? | What's a database transaction? | How does version control work? | Why use interfaces? | Which is better, Vue or Angular? | Which language should I learn first? | When is a queue the right data structure? | What does status code 503 stand for? | What's the complexity of merge sort?
Write a function that checks for primes | Show an example of async code | Implement a stack in C++ | What should I call this method? | How would you architect a chat app? | Make this code cleaner
Write a poem about the sea | Tell me a funny story | Think of a title for my essay | Invent a tagline for a gym | Correct my English | Make this sound more formal | How do you say this in Spanish? | Act as an interviewer | Write a birthday greeting
I'm stressed about work | How do I ask for a raise? | My friend is upset with me, what do I say? | Suggest a good film | How can I sleep better? | Plan a simple workout | How do I write a good CV? | What's an easy dinner?
多谢，可以了 | 好，往下说 | 我不太明白 | 你说错了 | 再来一遍 | 选第一个吧 | 还是原来的好 | 哈哈有意思 | 拜拜 | 在吗 | 你能做什么 | 说得通俗一点 | 分条列出来 | 展开讲讲
为什么会下雨 | 相对论讲的是什么 | 秦始皇是哪个朝代的 | 一公里是多少米 | 八十的百分之十五是多少 | 这个词是什么意思 | 哈希表是干什么的 | 浏览器是怎么渲染网页的 | 数据库事务有什么作用 | 同步和异步有什么不同 | 该学 Java 还是 Go | 什么时候适合用缓存 | 这个算法的复杂度是多少
写个判断质数的函数 | 给个多线程的例子 | 写首关于大海的诗 | 想一个标题 | 帮我改改这句话 | 这句用英语怎么说 | 你来扮演面试官 | 我心情不好 | 怎么跟老板谈加薪 | 推荐几部电影 | 怎样才能睡得好 | 简历应该怎么写 | 教我做一道菜
`;

/** Work on the code that is open, which an agent does in its answer or with its own tools. It is full of tools' words. */
const CODING = `
Split this function into smaller ones | Inline that helper | Combine the duplicated branches | Pull the shared logic out into a hook | Rename the variable to something clearer | Move this class into its own module | Remove the unused imports | Replace the loop with a map | Convert it to TypeScript | Port this to the new syntax | Use a dictionary instead of the switch | Get rid of the global state
Add a parameter for the timeout | Add a field to the struct | Give the component a loading state | Create an endpoint that returns the user | Add validation to the form handler | Make the query paginated | Implement the delete method | Write a migration for the new column | Add error handling and logging | Make it thread safe | Add type hints | Document the exported functions | Put a comment above that line | Add a target to the build script | Set up the linter config | Write a Dockerfile for this app
Write tests for the parser | Cover the edge cases too | Mock the client in that test | Run the tests again | Fix the failing test | Get it to compile | Fix the lint warnings | Install the dependencies and start the dev server
Why does this return undefined? | Why is the callback fired twice? | This throws a null pointer exception | There's a race condition here, find it | It hangs on empty input | The index is out of range | The state doesn't update after the fetch | The sort order is reversed | It leaks memory | The regex doesn't match | Why is this query slow? | The div isn't centered
TypeError: x is not a function | Traceback (most recent call last): KeyError | error: expected identifier before token | Segmentation fault (core dumped) | Cannot find module or its type declarations | Type string is not assignable to type number
What does this code do? | Walk me through this function | Where is this method called? | Where in the code do we handle login? | Is this implementation correct? | Should this be a class or a function? | Is it better to store it as an enum? | How should I model this relation? | Outline a plan before you code
No, leave the interface as it is | Undo your last edit | You removed too much, restore it | Don't touch the other modules | It still fails the same way | Do the same for the rest | Take the second approach, without the extra layer | That's over-engineered | Recap what you did
把这个函数拆小一点 | 重复的逻辑抽出来 | 变量名改得清楚些 | 这个类挪到单独的模块 | 删掉没用的引用 | 改成异步的写法 | 用 TypeScript 重写一遍 | 换成策略模式 | 优化一下这段代码的性能 | 别写死，做成配置项
给方法加个参数 | 实体类里加一个字段 | 组件加上加载状态 | 写一个查询用户的接口 | 加上参数校验 | 列表接口要支持分页 | 实现删除的逻辑 | 加上异常处理 | 补一下注释 | 这里要加锁吗 | 写个建表的迁移脚本 | 配一下 eslint
给它写单元测试 | 边界情况也测一下 | 跑一下单测，挂了就修 | 编译不过，帮我修好 | 为什么返回的是空 | 这里报空指针 | 这段逻辑有 bug | 数据更新了界面没刷新 | 并发的时候会重复插入 | 这个查询为什么慢 | 样式没居中 | 这个报错是什么原因
这个函数是干嘛的 | 这个方法在哪里被调用 | 这样写有没有问题 | 这里用哪种类型合适 | 表该怎么设计 | 先给方案，不要动代码 | 不是这个意思，接口别改 | 撤销你刚才的修改 | 还是一样的错 | 其他地方也照这样改 | 太复杂了，简单点 | 总结下你做了什么
`;

/** An example's `need` is undefined if it needs no server's tool. */
export const EXAMPLES: { text: string; need?: string }[] = [
  ...Array.from(NEEDS.matchAll(/^(\S.*)\n (.*)/gm), ([, need, texts = '']) =>
    texts.split(' | ').map((text) => ({ text, need })),
  ).flat(),
  ...(TALK + CODING.trimStart())
    .trim()
    .split(/ \| |\n/)
    .map((text) => ({ text })),
];
