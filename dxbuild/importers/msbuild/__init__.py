"""Visual Studio projects: as much of MSBuild as their FxCompile items need."""
