import { build } from 'esbuild';

/** Serves the import `tideway:page`: the script and the styles of src/web/browser/, as text for an HTML file. */
export const pagePlugin = {
  name: 'page',
  setup(outer) {
    let inputs = {};
    // The licences that ship are read off the outer build's inputs, so the page's must be among them.
    outer.onEnd(({ metafile }) => void Object.assign(metafile?.inputs ?? {}, inputs));
    outer.onResolve({ filter: /^tideway:page$/ }, ({ path }) => ({ path, namespace: 'page' }));
    outer.onLoad({ filter: /./, namespace: 'page' }, async () => {
      const { outputFiles, metafile } = await build({
        entryPoints: ['src/web/browser/main.tsx', 'src/web/browser/styles/page.css'],
        outdir: 'page',
        write: false,
        metafile: true,
        bundle: true,
        minify: true,
        format: 'iife',
        target: ['chrome123', 'firefox120', 'safari17.5'],
        logLevel: 'warning',
      });
      inputs = metafile.inputs;
      const textOf = (extension) => outputFiles.find(({ path }) => path.endsWith(extension)).text;
      return { loader: 'json', contents: JSON.stringify({ script: textOf('.js'), styles: textOf('.css') }) };
    });
  },
};
