// The search page. MiniSearch ranks the PASSAGES that mmviz/site/search.py wrote, with Sphinx's
// Stemmer and stopwords.
(() => {
  const FORMULA = /(\\\(.*?\\\))/s;
  const WORD = /([\p{L}\p{N}]+)/u;
  const WEIGHTS = { chapter: 1.5, section: 1, exercise: 0.5, reference: 0.25 };
  const stemmer = new Stemmer();

  const prose = (text) => text.split(FORMULA).filter((_, i) => i % 2 === 0).join(" ");
  const words = (text) => prose(text).split(WORD).filter((_, i) => i % 2 === 1);
  function stem(word) {
    const plain = word.toLowerCase().normalize("NFD").replace(/\p{M}/gu, "");
    return stopwords.includes(plain) ? null : stemmer.stemWord(plain);
  }
  const stems = (text) => words(text).map(stem).filter(Boolean);
  const holdsPhrase = (text, phrase) => ` ${stems(text).join(" ")} `.includes(` ${phrase} `);

  const index = new MiniSearch({ fields: ["title", "defines", "text"], tokenize: words, processTerm: stem });
  index.addAll(PASSAGES.map(({ url, kind, title, defines, sentences }, id) => ({
    id,
    title: kind === "chapter" ? `${title} ${url.match(/[\w-]+(?=\.html)/)}` : title, // such as "logistic"
    defines: defines.join(" "),
    text: sentences.join(" "),
  })));

  // Ask for every word as it is. Failing that, allow beginnings, then misspellings, then fewer words.
  function search(query) {
    const phrase = stems(query).join(" ");
    const weights = PASSAGES.map(({ kind, title, sentences }) => {
      if ([query.trim(), `mmviz.${query.trim()}`].includes(title)) return 5;
      return WEIGHTS[kind] * (holdsPhrase(title, phrase) ? 2 : 1)
        * (phrase.includes(" ") && holdsPhrase(sentences.join(" "), phrase) ? 2 : 1);
    });
    const exact = { boost: { title: 3, defines: 2 }, combineWith: "AND", boostDocument: (id) => weights[id] };
    for (const looser of [{}, { prefix: true }, { fuzzy: 0.25 }, { combineWith: "OR" }]) {
      const found = index.search(query, { ...exact, ...looser });
      if (found.length) return found;
    }
    return [];
  }

  function element(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  }

  // Text, with the words that were found marked. Formulas are left whole for MathJax.
  const marked = (text, terms) => text.split(FORMULA).flatMap((part, i) => i % 2
    ? element("span", { className: "math" }, part)
    : part.split(WORD).map((word) => (terms.includes(stem(word)) ? element("mark", {}, word) : word)));

  function entry({ id, terms }) {
    const { url, chapter, title, sentences } = PASSAGES[id];
    // Prefer a whole sentence to one that runs into a displayed formula.
    const merit = (sentence) => terms.filter((term) => stems(sentence).includes(term)).length
      + (/^[^a-z].*[.?!]$/s.test(sentence) ? 0.5 : 0) + (words(sentence).length > 5 ? 0.25 : 0);
    const best = sentences.reduce((a, b) => (merit(b) > merit(a) ? b : a), sentences[0] ?? "");
    return element("li", {},
      element("a", { href: url }, ...marked(title, terms)),
      chapter === title ? "" : element("small", {}, chapter),
      element("p", {}, ...marked(/[.?!]$/.test(best) ? best : `${best} …`, terms)));
  }

  const query = new URLSearchParams(location.search).get("q") ?? "";
  const field = document.querySelector(".bd-search-container input");
  field.value = query;
  if (!query.trim()) return field.focus();
  const found = search(query), shown = found.slice(0, 30);
  document.getElementById("search-results").append(...shown.map(entry));
  document.getElementById("search-status").textContent = !found.length
    ? `Nothing in the book matches “${query}”.`
    : `Places found: ${found.length}.${found.length > shown.length ? ` The best ${shown.length} are shown.` : ""}`;
})();
