// The schemas, tables and columns that the user may see, for the tree and for completion.
import { get } from './server.js';

export class Names {
  schemas = [];
  current = 'default';
  // version counts up whenever more is known.
  version = 0;

  async load() {
    this.schemas = await get('tables');
    for (const schema of this.schemas) {
      for (const table of schema.children ??= []) table.schema = schema;
    }
    this.version++;
  }

  // columnsOf asks once for each load.
  columnsOf(table) {
    return table.asked ??= get('columns', { namespace: table.schema.name, name: table.name }).then((columns) => {
      this.version++;
      return table.children = columns;
    });
  }

  // mentionedIn returns the tables whose names are words of a text. Those of another schema count if that is mentioned too.
  mentionedIn(text) {
    const words = new Set([...text.toLowerCase().matchAll(/"((?:[^"]|"")+)"|[\p{L}\p{N}_$]+/gu)].map(([word, quoted]) => quoted?.replaceAll('""', '"') ?? word));
    const has = (name) => words.has(name.toLowerCase());
    return this.schemas
      .filter((schema) => schema.name === this.current || has(schema.name) || schema.name.split('.').every(has))
      .flatMap((schema) => schema.children.filter((table) => has(table.name)));
  }
}
