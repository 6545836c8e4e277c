# A synchronous grammar from English to Chinese. docs/toy-language.md explains the notation.
source_lang: en
target_lang: zh

features:  # value: weight
  number: {sg: 3, pl: 1}
  class: {person: 3, animal: 2, thing: 3, food: 2}
  being: {person: 5, animal: 1}
  measure: {ge: 1, other: 1}  # which measure word a noun takes; see Measure

rules:
  Sentence:
    - <Clauses>. => <Clauses>。
  Clauses:
    - <Main> => <Main> @2
    - <Main>, <Joiner> <Clauses> => <Main>，<Joiner> <Clauses>
  Main:
    - <Clause> => <Clause> @6
    - if <Condition>, <Simple> => 如果 <Condition>，<Simple>
    - when <Condition>, <Simple> => <Condition> 的时候，<Simple>
    - although <Condition>, <Simple> => 虽然 <Condition>，但是 <Simple>
  Condition:
    - <Simple> => <Simple>
  Clause:
    - <Simple> => <Simple> @4
    - <Simple> because <Clause> => <Simple>，因为 <Clause> @2
    - <Plain.person.$number> <Say.$number> that <Clause> => <Plain> <Say> <Clause> @2

  # Time and place follow the verb in English, and come before it in Chinese.
  Simple:
    - <Subject.$number> <Action.$number.base> <Where> => <Subject> <Where> <Action> @4
    - <Subject.$number> <Action.$number.base> <Where> <When> => <Subject> <When> <Where> <Action>
    - <Subject.$number> <Modal.$number> <Action.pl.base> <Where> => <Subject> <Modal> <Where> <Action> @2
    - <Subject.$number> <Have.$number> <Action.$number.done> <Where> => <Subject> <Where> <Action> @2
  Action.$number.base:
    - <Intransitive.$number> => <Intransitive>
    - <Verb.$class.$number> <Object.$class> => <Verb> <Object> @4
  Action.$number.done:
    - <Verb.$class.done> <Object.$class> => <Verb> 了 <Object>
  Where:
    - => @3
    - in the <Place> => 在 <Place> 里
    - behind the <Place> => 在 <Place> 后面 @0.3

  # A relative clause follows its noun in English, and comes before it in Chinese.
  Subject.$number:
    - <Plain.$being.$number> => <Plain> @6
    - <Known.person.$number> who <Verb.$class.$number> <Plain.$class.sg> => <Verb> <Plain> 的 <Known>
  Object.$class:
    - <Plain.$class.$number> => <Plain> @3
    - <Known.$class.$number> that <Deed.$class> => <Deed> 的 <Known>
  Deed.$class:
    - <Plain.person.$number> <Verb.$class.$number> => <Plain> <Verb>
    - <Plain.person.$number> <Have.$number> <Verb.$class.done> => <Plain> <Verb> 过

  # A number or a demonstrative needs the measure word that agrees with its noun.
  Plain.$class.sg:
    - <Known.$class.sg> => <Known> @4
    - a <Noun.$class.$measure.sg> => 一 <Measure.$class.$measure> <Noun>
    - a <Trait.$class> <Noun.$class.$measure.sg> => 一 <Measure.$class.$measure> <Trait> <Noun>
    - <My> <Noun.$class.$measure.sg> => <My> <Noun>
  Plain.$class.pl:
    - <Known.$class.pl> => <Known>
    - <Count> <Noun.$class.$measure.pl> => <Count> <Measure.$class.$measure> <Noun>
    - <Count> <Trait.$class> <Noun.$class.$measure.pl> => <Count> <Measure.$class.$measure> <Trait> <Noun>
  Known.$class.sg:
    - <The> <Noun.$class.$measure.sg> => <Noun> @3
    - <The> <Trait.$class> <Noun.$class.$measure.sg> => <Trait> <Noun>
    - this <Noun.$class.$measure.sg> => 这 <Measure.$class.$measure> <Noun>
    - this <Trait.$class> <Noun.$class.$measure.sg> => 这 <Measure.$class.$measure> <Trait> <Noun>
  Known.$class.pl:
    - these <Noun.$class.$measure.pl> => 这些 <Noun>
  Measure.person.ge Measure.thing.ge Measure.food.ge | Measure.person.other | Measure.thing.other | Measure.food.other:
    - => 个 | 位 | 辆 | 块
  Measure.animal.ge | Measure.animal.other:
    - => 只 | 头
  The: [the =>]
  My: [my => 我的, our => 我们的]
  Have.sg | Have.pl:
    - has => | have =>

words:
  Joiner: [but => 但是, and => 而且, so => 所以]
  When: [today => 今天, every day => 每天, in the evening => 晚上, on weekends => 周末]
  Count: [two => 两, three => 三, four => 四, five => 五]
  Modal.sg | Modal.pl:
    - does not => 不 | do not => 不
    - wants to => 想 | want to => 想
    - can => 可以 | 可以
    - must => 必须 | 必须
    - will => 会 | 会
  Say.sg | Say.pl:
    - says => 说 | say => 说
    - thinks => 认为 | think => 认为
    - knows => 知道 | know => 知道
    - hopes => 希望 | hope => 希望
    - believes => 相信 | believe => 相信
  Intransitive.sg | Intransitive.pl:
    - sleeps => 睡觉 | sleep => 睡觉
    - sings => 唱歌 | sing => 唱歌
    - dances => 跳舞 | dance => 跳舞
    - works => 工作 | work => 工作
    - rests => 休息 | rest => 休息
    - takes a walk => 散步 | take a walk => 散步
  Verb.$class.sg | Verb.$class.pl | Verb.$class.done:
    - draws => 画 | draw => 画 | drawn => 画 @0.5
    - looks for => 寻找 | look for => 寻找 | looked for => 寻找 @0.5
  Verb.person.sg | Verb.person.pl | Verb.person.done:
    - visits => 拜访 | visit => 拜访 | visited => 拜访
    - helps => 帮助 | help => 帮助 | helped => 帮助
    - invites => 邀请 | invite => 邀请 | invited => 邀请
    - praises => 表扬 | praise => 表扬 | praised => 表扬
  Verb.animal.sg | Verb.animal.pl | Verb.animal.done:
    - feeds => 喂 | feed => 喂 | fed => 喂
    - chases => 追赶 | chase => 追赶 | chased => 追赶
    - protects => 保护 | protect => 保护 | protected => 保护
  Verb.thing.sg | Verb.thing.pl | Verb.thing.done:
    - buys => 买 | buy => 买 | bought => 买
    - sells => 卖 | sell => 卖 | sold => 卖
    - repairs => 修理 | repair => 修理 | repaired => 修理
    - borrows => 借 | borrow => 借 | borrowed => 借
  Verb.food.sg | Verb.food.pl | Verb.food.done:
    - eats => 吃 | eat => 吃 | eaten => 吃
    - cuts => 切 | cut => 切 | cut => 切
    - tastes => 品尝 | taste => 品尝 | tasted => 品尝
  Trait.$being: [clever => 聪明的, happy => 快乐的, quiet => 安静的, brave => 勇敢的, hungry => 饥饿的, friendly => 友好的]
  Trait.thing: [new => 新, red => 红色的, blue => 蓝色的, cheap => 便宜的, beautiful => 漂亮的, small => 小]
  Trait.food: [fresh => 新鲜的, delicious => 好吃的, big => 大]
  Noun.person.ge.sg | Noun.person.ge.pl:
    - man => 男人 | men => 男人
    - woman => 女人 | women => 女人
    - child => 孩子 | children => 孩子
    - student => 学生 | students => 学生
    - friend => 朋友 | friends => 朋友
    - neighbour => 邻居 | neighbours => 邻居
    - girl => 女孩 | girls => 女孩
  Noun.person.other.sg | Noun.person.other.pl:
    - teacher => 老师 | teachers => 老师
    - doctor => 医生 | doctors => 医生
    - driver => 司机 | drivers => 司机
    - writer => 作家 | writers => 作家
    - nurse => 护士 | nurses => 护士
    - guest => 客人 | guests => 客人
    - police officer => 警察 | police officers => 警察
  Noun.animal.ge.sg | Noun.animal.ge.pl:
    - cat => 猫 | cats => 猫
    - dog => 狗 | dogs => 狗
    - bird => 鸟 | birds => 鸟
    - panda => 熊猫 | pandas => 熊猫
    - rabbit => 兔子 | rabbits => 兔子
  Noun.animal.other.sg | Noun.animal.other.pl:
    - cow => 牛 | cows => 牛
    - pig => 猪 | pigs => 猪
    - lion => 狮子 | lions => 狮子
  Noun.thing.ge.sg | Noun.thing.ge.pl:
    - cup => 杯子 | cups => 杯子
    - box => 盒子 | boxes => 盒子
    - toy => 玩具 | toys => 玩具
    - school bag => 书包 | school bags => 书包
    - kite => 风筝 | kites => 风筝
  Noun.thing.other.sg | Noun.thing.other.pl:
    - car => 汽车 | cars => 汽车
    - bicycle => 自行车 | bicycles => 自行车
    - truck => 卡车 | trucks => 卡车
  Noun.food.ge.sg | Noun.food.ge.pl:
    - peach => 桃子 | peaches => 桃子
    - dumpling => 饺子 | dumplings => 饺子
    - watermelon => 西瓜 | watermelons => 西瓜
  Noun.food.other.sg | Noun.food.other.pl:
    - cake => 蛋糕 | cakes => 蛋糕
    - biscuit => 饼干 | biscuits => 饼干
  Place: [garden => 花园, park => 公园, school => 学校, library => 图书馆, hospital => 医院, shop => 商店]
