"""The steps for JavaScript and TypeScript. Python orders them, and what must happen in Node is in scripts beside it."""
