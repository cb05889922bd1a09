"""Word and PowerPoint files, and what they share: equations, diagrams and charts."""
