// Loads one entry point, as the first thing that a new process does.
import { answer, describe, preload, question, requireIn, runModule } from "./common.mjs";

const { way, specifier, folder } = question;
const fail = (error) => answer({ failure: describe(error) });
process.on("uncaughtException", fail);

try {
  await preload();
  if (way === "require") requireIn(folder)(specifier);
  else await runModule(`import ${JSON.stringify(specifier)};`, folder);
  answer({ failure: null });
} catch (error) {
  fail(error);
}
