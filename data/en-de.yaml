# A synchronous grammar from English to German. docs/toy-language.md explains the notation:
#
#   Head | Other:                      the symbols that the rows below define, one for each column
#     - source => target | target @2   a row of weight 2; a column without => keeps the source before it
#   <Name.a.b>  a symbol; on the target side, <Name> is the translation of that symbol
#   $feature    stands for each value of the feature in turn, which is how words agree
source_lang: en
target_lang: de

features:  # value: weight
  number: {sg: 3, pl: 1}
  gender: {m: 3, f: 3, n: 2, pl: 2}
  singular: {m: 3, f: 3, n: 2}
  case: {nom: 1, acc: 1}
  order: {main: 1, sub: 1, inverted: 1}
  role: {full: 1, gap: 1}  # a relative clause has a gap for its subject
  article: {any: 1, known: 1}
  class: {person: 3, animal: 2, thing: 4, food: 2}
  being: {person: 5, animal: 1}
  object: {person: 3, animal: 2, thing: 4, food: 2, none: 3}
  last: {m: 1, f: 1, n: 1, pl: 1, free: 1}  # the gender that a following relative clause takes up

rules:
  Sentence:
    - <Clauses>. => <Clauses>.
  Clauses:
    - <Main> => <Main> @3
    - <Main>, <Joiner> <Clauses> => <Main>, <Joiner> <Clauses>
  Main:
    - <Clause.main> => <Clause> @6
    - <Time> <Clause.inverted> => <Time> <Clause>
    - <Condition>, <Clause.inverted> => <Condition>, <Clause>
  Condition:
    - <Conjunction> <Core.sub.full.$number.$object.free> => <Conjunction> <Core>

  Clause.$order:
    - <Core.$order.full.$number.$object.free> => <Core> @4
    - <Core.$order.full.$number.$object.free> <Reason> => <Core>, <Reason> @2
    - <Core.$order.full.$number.$class.$gender> <Relative.$class.$gender> => <Core>, <Relative> @3
    - <Report.$order.$number> that <Clause.sub> => <Report>, dass <Clause> @1.5
  Reason:
    - <Conjunction> <Clause.sub> => <Conjunction> <Clause>
  Report.main.$number Report.sub.$number | Report.inverted.$number:
    - <Plain.person.$number> <Say.$number> => <Plain> <Say> | <Say> <Plain>

  # The finite verb comes second in a main clause, last in a subordinate one, and first after an opening.
  Core.main.$role.$number.$object.$last | Core.sub.$role.$number.$object.$last | Core.inverted.$role.$number.$object.$last:
    - <Subject.$role.$number> <Verb.$object.$number> <Object.any.$object.$last> <Where.$last>
      => <Subject> <Verb> <Object> <Where>
      | <Subject> <Object> <Where> <Verb>
      | <Verb> <Subject> <Object> <Where> @6
    - <Subject.$role.$number> <Have.$number> <Verb.$object.done> <Object.any.$object.$last> <Where.$last>
      => <Subject> <Have> <Object> <Where> <Verb>
      | <Subject> <Object> <Where> <Verb> <Have>
      | <Have> <Subject> <Object> <Where> <Verb> @2
    - <Subject.$role.$number> <Modal.$number> <Verb.$object.pl> <Object.any.$object.$last> <Where.$last>
      => <Subject> <Modal> <Object> <Where> <Verb>
      | <Subject> <Object> <Where> <Verb> <Modal>
      | <Modal> <Subject> <Object> <Where> <Verb> @2
    - <Subject.$role.$number> <Often> <Verb.$object.$number> <Object.known.$object.$last> <Where.$last>
      => <Subject> <Verb> <Object> <Often> <Where>
      | <Subject> <Object> <Often> <Where> <Verb>
      | <Verb> <Subject> <Object> <Often> <Where>
    - <Subject.$role.$number> <Do.$number> not <Verb.$object.after-do-$number> <Object.known.$object.$last> <Where.$last>
      => <Subject> <Verb> <Object> nicht <Where>
      | <Subject> <Object> nicht <Where> <Verb>
      | <Verb> <Subject> <Object> nicht <Where>

  Relative.$being.$gender:
    - <Who.$being.nom.$gender> <Predicate.$gender> => <Who> <Predicate> @3
    - <Who.$being.acc.$gender> <Doer.$being> => <Who> <Doer>
  Relative.thing.$gender:
    - <Who.thing.acc.$gender> <Doer.thing> => <Who> <Doer>
  Relative.food.$gender:
    - <Who.thing.acc.$gender> <Doer.food> => <Who> <Doer>
  Predicate.$singular:
    - <Rest.sg> => <Rest>
  Predicate.pl:
    - <Rest.pl> => <Rest>
  Rest.$number:
    - <Core.sub.gap.$number.$object.free> => <Core> @2
    - <Core.sub.gap.$number.$object.free> <Reason> => <Core>, <Reason> @2
    - <Core.sub.gap.$number.$class.$gender> <Relative.$class.$gender> => <Core>, <Relative>
  Doer.$class:
    - <Deed.$class.$number> => <Deed>
    - <Deed.$class.$number> <Reason> => <Deed>, <Reason>
  Deed.$class.$number:
    - <Plain.person.$number> <Verb.$class.$number> => <Plain> <Verb>
    - <Plain.person.$number> <Have.$number> <Verb.$class.done> => <Plain> <Verb> <Have>

  Subject.gap.$number:
    - =>
  Subject.full.sg:
    - <Plain.$being.sg> => <Plain> @14
    - <Phrase.known.person.nom.$singular> <Who.person.nom.$singular> <Core.sub.gap.sg.$object.free>
      => <Phrase>, <Who> <Core>,
  Subject.full.pl:
    - <Plain.$being.pl> => <Plain> @14
    - <Phrase.known.person.nom.pl> <Who.person.nom.pl> <Core.sub.gap.pl.$object.free> => <Phrase>, <Who> <Core>,
  Plain.$being.sg:
    - <Phrase.any.$being.nom.$singular> => <Phrase>
  Plain.$being.pl:
    - <Phrase.any.$being.nom.pl> => <Phrase>

  Object.$article.$class.$gender:
    - <Phrase.$article.$class.acc.$gender> => <Phrase>
  Object.$article.$class.free:
    - <Phrase.$article.$class.acc.$gender> => <Phrase>
  Object.$article.none.free Where.$gender:
    - =>
  Where.free:
    - => @4
    - <In.$singular> <Place.$singular> => <In> <Place>

  # An adjective's ending depends on the article, the case and the gender.
  Phrase.known.$class.$case.$gender:
    - <The.$case.$gender> <Noun.$class.$gender> => <The> <Noun> @4
    - <The.$case.$gender> <Adjective.$class> <Noun.$class.$gender> => <The> <Adjective><Weak.$case.$gender> <Noun> @3
    - <My.$case.$gender> <Noun.$class.$gender> => <My> <Noun>
    - <My.$case.$gender> <Adjective.$class> <Noun.$class.$gender> => <My> <Adjective><Mixed.$case.$gender> <Noun>
  Phrase.any.$class.$case.$singular:
    - <Phrase.known.$class.$case.$singular> => <Phrase> @20
    - a <Noun.$class.$singular> => ein<Ein.$case.$singular> <Noun> @4
    - a <Trait.$class> <Noun.$class.$singular> => ein<Ein.$case.$singular> <Trait><Mixed.$case.$singular> <Noun> @4
    - an <Old> <Noun.$class.$singular> => ein<Ein.$case.$singular> <Old><Mixed.$case.$singular> <Noun> @0.5
  Phrase.any.$class.$case.pl:
    - <Phrase.known.$class.$case.pl> => <Phrase> @4
    - <Count> <Noun.$class.pl> => <Count> <Noun>
    - <Count> <Adjective.$class> <Noun.$class.pl> => <Count> <Adjective>e <Noun>
  Adjective.$class:
    - <Trait.$class> => <Trait> @10
    - <Old> => <Old>
  Old:
    - old => alt
  My.$case.$gender:
    - my => mein<Ein.$case.$gender>
    - our => unser<Ein.$case.$gender>

  The.nom.m | The.acc.m | The.$case.f | The.$case.n | The.$case.pl:
    - the => der | den | die | das | die @5
    - this => dieser | diesen | diese | dieses | these => diese
  Ein.nom.m | Ein.acc.m | Ein.$case.f | Ein.$case.n | Ein.$case.pl:
    - => | en | e | | e
  Weak.nom.m | Weak.acc.m | Weak.$case.f | Weak.$case.n | Weak.$case.pl:
    - => e | en | e | e | en
  Mixed.nom.m | Mixed.acc.m | Mixed.$case.f | Mixed.$case.n | Mixed.$case.pl:
    - => er | en | e | es | en
  Who.person.nom.m | Who.person.nom.f Who.person.nom.pl | Who.person.nom.n:
    - who => der | die | das
  Who.person.acc.m | Who.person.acc.f Who.person.acc.pl | Who.person.acc.n:
    - whom => den | die | das
  Who.animal.nom.m | Who.animal.acc.m | Who.animal.$case.f Who.animal.$case.pl | Who.animal.$case.n:
    - that => der | den | die | das
  Who.thing.acc.m | Who.thing.acc.f Who.thing.acc.pl | Who.thing.acc.n:
    - that => den | die | das
    - which => den | die | das
  In.m In.n | In.f:
    - in the => im | in der @3
    - behind the => hinter dem | hinter der
    - in front of the => vor dem | vor der
  Have.sg | Have.pl:
    - has => hat | have => haben
  Do.sg | Do.pl:
    - does => | do =>

words:  # Drawn like rules, except that a sentence avoids using a row twice.
  Joiner: [but => aber, and => und]
  Conjunction:
    - because => weil
    - although => obwohl
    - while => während
    - if => wenn
    - before => bevor
    - as soon as => sobald
  Time: [today => heute, now => jetzt, sometimes => manchmal, in the evening => abends, perhaps => vielleicht]
  Often: [often => oft, never => nie, always => immer, rarely => selten]
  Count: [two => zwei, three => drei, four => vier, many => viele]
  Modal.sg | Modal.pl:
    - can => kann | können
    - must => muss | müssen
    - will => wird | werden
    - wants to => will | want to => wollen
  Say.sg | Say.pl:
    - says => sagt | say => sagen
    - thinks => denkt | think => denken
    - knows => weiß | know => wissen
    - hopes => hofft | hope => hoffen
    - believes => glaubt | believe => glauben
    - writes => schreibt | write => schreiben

  Verb.$class.sg | Verb.$class.after-do-sg | Verb.$class.pl Verb.$class.after-do-pl | Verb.$class.done:
    - sees => sieht | see => sieht | sehen | seen => gesehen @0.5
    - finds => findet | find => findet | finden | found => gefunden @0.5
    - loves => liebt | love => liebt | lieben | loved => geliebt @0.5
    - looks for => sucht | look for => sucht | suchen | looked for => gesucht @0.5
  Verb.person.sg | Verb.person.after-do-sg | Verb.person.pl Verb.person.after-do-pl | Verb.person.done:
    - visits => besucht | visit => besucht | besuchen | visited => besucht
    - greets => grüßt | greet => grüßt | grüßen | greeted => gegrüßt
    - asks => fragt | ask => fragt | fragen | asked => gefragt
    - understands => versteht | understand => versteht | verstehen | understood => verstanden
  Verb.animal.sg | Verb.animal.after-do-sg | Verb.animal.pl Verb.animal.after-do-pl | Verb.animal.done:
    - feeds => füttert | feed => füttert | füttern | fed => gefüttert
    - chases => jagt | chase => jagt | jagen | chased => gejagt
    - hears => hört | hear => hört | hören | heard => gehört
  Verb.thing.sg | Verb.thing.after-do-sg | Verb.thing.pl Verb.thing.after-do-pl | Verb.thing.done:
    - repairs => repariert | repair => repariert | reparieren | repaired => repariert
    - needs => braucht | need => braucht | brauchen | needed => gebraucht
    - hides => versteckt | hide => versteckt | verstecken | hidden => versteckt
    - sells => verkauft | sell => verkauft | verkaufen | sold => verkauft
    - buys => kauft | buy => kauft | kaufen | bought => gekauft
  Verb.food.sg | Verb.food.after-do-sg | Verb.food.pl Verb.food.after-do-pl | Verb.food.done:
    - eats => isst | eat => isst | essen | eaten => gegessen
    - cuts => schneidet | cut => schneidet | schneiden | cut => geschnitten
    - buys => kauft | buy => kauft | kaufen | bought => gekauft @0.5
  Verb.none.sg | Verb.none.after-do-sg | Verb.none.pl Verb.none.after-do-pl | Verb.none.done:
    - sleeps => schläft | sleep => schläft | schlafen | slept => geschlafen
    - sings => singt | sing => singt | singen | sung => gesungen
    - laughs => lacht | laugh => lacht | lachen | laughed => gelacht
    - works => arbeitet | work => arbeitet | arbeiten | worked => gearbeitet
    - dances => tanzt | dance => tanzt | tanzen | danced => getanzt
    - plays => spielt | play => spielt | spielen | played => gespielt

  Trait.$class: [small => klein, big => groß, good => gut]
  Trait.$being: [young => jung, friendly => freundlich, happy => glücklich, hungry => hungrig, clever => klug, sad => traurig]
  Trait.thing: [new => neu, red => rot, blue => blau, green => grün, cheap => billig, heavy => schwer]
  Trait.food: [fresh => frisch, sweet => süß, cold => kalt]

  Noun.person.m | Noun.person.pl:
    - man => Mann | men => Männer
    - teacher => Lehrer | teachers => Lehrer
    - doctor => Arzt | doctors => Ärzte
    - brother => Bruder | brothers => Brüder
    - friend => Freund | friends => Freunde
    - baker => Bäcker | bakers => Bäcker
    - king => König | kings => Könige
    - bus driver => Busfahrer | bus drivers => Busfahrer
  Noun.person.f | Noun.person.pl:
    - woman => Frau | women => Frauen
    - sister => Schwester | sisters => Schwestern
    - mother => Mutter | mothers => Mütter
    - daughter => Tochter | daughters => Töchter
    - queen => Königin | queens => Königinnen
    - niece => Nichte | nieces => Nichten
    - grandmother => Großmutter | grandmothers => Großmütter
  Noun.person.n | Noun.person.pl:
    - child => Kind | children => Kinder
    - girl => Mädchen | girls => Mädchen
    - baby => Baby | babies => Babys
    - married couple => Ehepaar | married couples => Ehepaare
  Noun.animal.m | Noun.animal.pl:
    - dog => Hund | dogs => Hunde
    - bird => Vogel | birds => Vögel
    - fox => Fuchs | foxes => Füchse
  Noun.animal.f | Noun.animal.pl:
    - cat => Katze | cats => Katzen
    - mouse => Maus | mice => Mäuse
    - cow => Kuh | cows => Kühe
  Noun.animal.n | Noun.animal.pl:
    - horse => Pferd | horses => Pferde
    - guinea pig => Meerschweinchen | guinea pigs => Meerschweinchen
  Noun.thing.m | Noun.thing.pl:
    - table => Tisch | tables => Tische
    - key => Schlüssel | keys => Schlüssel
    - hat => Hut | hats => Hüte
    - ball => Ball | balls => Bälle
  Noun.thing.f | Noun.thing.pl:
    - lamp => Lampe | lamps => Lampen
    - bag => Tasche | bags => Taschen
    - clock => Uhr | clocks => Uhren
    - washing machine => Waschmaschine | washing machines => Waschmaschinen
  Noun.thing.n | Noun.thing.pl:
    - book => Buch | books => Bücher
    - car => Auto | cars => Autos
    - bicycle => Fahrrad | bicycles => Fahrräder
  Noun.food.m | Noun.food.pl:
    - cake => Kuchen | cakes => Kuchen
    - peach => Pfirsich | peaches => Pfirsiche
  Noun.food.f | Noun.food.pl:
    - banana => Banane | bananas => Bananen
    - potato => Kartoffel | potatoes => Kartoffeln
  Noun.food.n | Noun.food.pl:
    - bread roll => Brötchen | bread rolls => Brötchen
    - sandwich => Sandwich | sandwiches => Sandwiches
  Place.m: [garden => Garten, park => Park, train station => Bahnhof]
  Place.f: [school => Schule, church => Kirche, library => Bibliothek]
  Place.n: [house => Haus, hotel => Hotel, museum => Museum]
