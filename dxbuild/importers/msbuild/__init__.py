"""Visual Studio projects: as much of MSBuild as their shaders need."""
